/*
 * Getting to a runtime's socket, as its own user and inside its own root. This is for a process of
 * its own: entering changes the caller's user and working folder for good, and nothing is closed.
 */
#pragma once

#include "record/target/owner.h"

struct visit {
    struct owner owner;
    int process_folder; /* in /proc */
    uint64_t started_ns;
};

/* Fails unless the pid is still that of the process that started then. */
bool visit_begin(struct visit *visit, uint32_t pid, uint64_t start_ticks, struct error *err);
/* A variable of the environment that it started with, for the caller to free; or NULL. */
char *visit_variable(const struct visit *visit, const char *name);
/* Moves to a folder under its root, and becomes its user. */
bool visit_enter(const struct visit *visit, const char *folder, struct error *err);
/* -1 unless it is the process itself that listens at `name`, since anyone can make a socket. */
int visit_connect(const struct visit *visit, const char *name);
