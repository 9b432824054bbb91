/* The signals that stop the recorder, and how they reach a command. */
#pragma once

#include "format/support/console.h"
#include "record/target/target.h"

struct signals {
    int stop_fd;    /* SIGINT, SIGTERM and, unless it is ignored, SIGHUP */
    int request_fd; /* SIGUSR2 */
    pid_t witness;  /* shows which signals went to the whole process group; or 0 */
};

/*
 * Blocks these signals, and ignores SIGPIPE and SIGXFSZ. Call it after target_open(), and before
 * any thread starts. `signals` needs signals_close() even after a failure.
 */
bool signals_open(struct signals *signals, const struct target *target, struct error *err);
void signals_close(struct signals *signals);

/* Whether a stop signal waits to be read. */
bool signals_stop_is_pending(void);

/* A signal that has come, or a `number` of 0. */
struct signal_arrival {
    int number;
    bool from_terminal;
};

/* `fd` is one of the two. It does not wait. */
struct signal_arrival signals_read(int fd);

enum stop_cause {
    STOP_NONE,
    STOP_COMMAND_EXITED,
    STOP_TARGET_ENDED,
    STOP_SIGNAL,
    STOP_DURATION,
    STOP_MAX_SIZE,
    STOP_OUTPUT_FAILED,
};

struct stop {
    enum stop_cause cause;
    struct signal_arrival signal; /* of STOP_SIGNAL */
};

const char *stop_describe(const struct stop *stop);

/*
 * Call it after any stop. A command gets the stop signal, unless it has that already; or SIGTERM,
 * when the time is up or the target has ended. After any other stop it runs on.
 */
void signals_stop_command(const struct signals *signals, const struct target *target,
                          const struct stop *stop);

/* Waits for a command that was told to stop, and returns the recorder's exit status. */
int signals_await_command(const struct signals *signals, const struct target *target,
                          const struct stop *stop, const struct console *console);
