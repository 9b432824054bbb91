#include "report/terminal/early_pane.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

enum { NICENESS = 10 };

struct early_pane {
    pthread_t thread;
    struct pane *pane;
    struct place place;
    struct terminal terminal;
};

static void *fill(void *context)
{
    struct early_pane *early = context;
    struct bookmark *users = early->pane->bookmark, own = {0};
    struct error ignored;

    /* On Linux, this is the thread's alone. */
    setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), NICENESS));
    early->pane->bookmark = &own;
    pane_show(early->pane, &early->place, early->terminal, &ignored);
    early->pane->bookmark = users;
    bookmark_free(&own);
    return NULL;
}

struct early_pane *early_pane_start(struct pane *pane, const struct place *place,
                                    struct terminal terminal)
{
    struct early_pane *early = NEW(struct early_pane);
    sigset_t for_the_screen, earlier;

    *early = (struct early_pane){.pane = pane, .place = *place, .terminal = terminal};
    /* The handlers of ncurses belong on the thread that draws. */
    sigemptyset(&for_the_screen);
    sigaddset(&for_the_screen, SIGWINCH);
    sigaddset(&for_the_screen, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &for_the_screen, &earlier);

    bool started = pthread_create(&early->thread, NULL, fill, early) == 0;

    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (started)
        return early;
    free(early);
    return NULL;
}

void early_pane_finish(struct early_pane *early)
{
    if (early)
        pthread_join(early->thread, NULL);
    free(early);
}
