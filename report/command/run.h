/* rpt's pipeline: choose the profiles, load and select, judge their health, and show a view. */
#pragma once

/* Returns the exit status. */
int report_run(int argc, char **argv);
