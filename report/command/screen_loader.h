/* Loads each of the browser's screens as the command at its foot would. */
#pragma once

#include "report/terminal/pane_cache.h"

/* Starts zeroed. */
struct loading {
    /* With --live, this file is read afresh each time. Otherwise the first load finds the files. */
    const char *live_profile;
    struct loaded_command *first;
};

struct screen_loader screen_loader_for(struct loading *loading);
/* Once the browser has been freed. */
void loading_free(struct loading *loading);
