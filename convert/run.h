/* The whole of conv, for main and for tests. */
#pragma once

/* Returns the exit status, with everything freed. */
int convert_run(int argc, char **argv);
