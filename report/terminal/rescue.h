/* Giving the terminal back as it was, when a signal or a lack of memory ends rpt. */
#pragma once

/* Call it before the terminal's modes change. `codes` undo what the screen will send, and last. */
void rescue_arm(int fd, const char *codes);
void rescue_disarm(void);
