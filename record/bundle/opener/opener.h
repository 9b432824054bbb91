/*
 * Opens the files that the target chose, and reads no byte of them. A child process makes the
 * system calls, so a mount that hangs costs that child and nothing else. It keeps rec's privileges,
 * and opens only regular files on real file systems.
 */
#pragma once

#include "format/support/buffer.h"
#include "format/support/units.h"

struct file_status {
    uint32_t major, minor;
    uint64_t inode;
    uint64_t size;
    uint64_t solid_size; /* up to the first hole, if the file is sparse */
    uint32_t owner, links;
    int64_t modified_ns, changed_ns; /* since the epoch */
    int64_t created_ns;              /* 0 if unknown */
    bool on_overlay;
    bool device_differs; /* its file system shows mappings another device than stat() */
};

/* An open file or folder. A zeroed one is closed, and so is each one once its child has hung. */
struct held_file {
    uint32_t generation;
    int fd; /* the child's */
    struct file_status status;
};

struct opener;

/* While `*hurry` is set, a hang is assumed sooner. */
struct opener *opener_new(const _Atomic bool *hurry);
void opener_free(struct opener *opener);

/* In all of these, `err->code` is ETIMEDOUT after a hang. */

/* Opens `path` as seen from `root`, which is "/" or a process's root in /proc. */
bool opener_open(struct opener *opener, const char *root, const char *path, struct held_file *file,
                 struct error *err);
bool opener_open_folder(struct opener *opener, const char *root, const char *path,
                        struct held_file *folder, struct error *err);
/* Refuses a symbolic link. */
bool opener_open_in(struct opener *opener, const struct held_file *folder, const char *name,
                    struct held_file *file, struct error *err);
/* Opens what one of /proc's links to an open or mapped file stands for. */
bool opener_open_proc_link(struct opener *opener, const char *link, struct held_file *file,
                           struct error *err);

bool opener_holds(const struct opener *opener, const struct held_file *file);
/* Brings `file->status` up to date. */
bool opener_stat(struct opener *opener, struct held_file *file, struct error *err);
/* Takes a shared flock(), if it can be had at once. */
void opener_share_lock(struct opener *opener, const struct held_file *file);
/* Sends a descriptor of the file to `socket`, with send_token(). */
bool opener_hand_over(struct opener *opener, const struct held_file *file, int socket, char token,
                      struct error *err);
/* Removes the regular files that match `pattern`, belong to `owner`, and changed since then. */
void opener_remove_in(struct opener *opener, const struct held_file *folder, const char *pattern,
                      uint32_t owner, uint64_t since_ns);
void opener_close(struct opener *opener, struct held_file *file);

/* A time of a file_status on the tape's clock; 0 if it is before that clock's 0. */
uint64_t file_time_on_tape(int64_t since_epoch_ns);
/* By how much a file's times may be early. */
uint64_t file_time_step_ns(void);
