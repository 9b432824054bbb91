/*
 * All access to files that the target chose. A child process makes the system calls, so a mount
 * that hangs costs that child and nothing else. Only regular files on real file systems are opened.
 */
#pragma once

#include "format/support/buffer.h"
#include "format/support/units.h"

#define COURIER_MAX_READ_BYTES (256 * KIB)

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

struct courier;

/* `is_urgent`, if given, tells when a hang is to be assumed after 0.2 s rather than 3 s. */
struct courier *courier_new(bool (*is_urgent)(void *context), void *context);
void courier_free(struct courier *courier);

/* In all of these, `err->code` is ETIMEDOUT after a hang. */

/* Opens `path` as seen from `root`, which is "/" or a process's root in /proc. */
bool courier_open(struct courier *courier, const char *root, const char *path,
                  struct held_file *file, struct error *err);
bool courier_open_folder(struct courier *courier, const char *root, const char *path,
                         struct held_file *folder, struct error *err);
/* Refuses a symbolic link. */
bool courier_open_in(struct courier *courier, const struct held_file *folder, const char *name,
                     struct held_file *file, struct error *err);
/* Opens what one of /proc's links to an open or mapped file stands for. */
bool courier_open_proc_link(struct courier *courier, const char *link, struct held_file *file,
                            struct error *err);

bool courier_holds(const struct courier *courier, const struct held_file *file);
/* Brings `file->status` up to date. */
bool courier_stat(struct courier *courier, struct held_file *file, struct error *err);
/* Takes a shared flock(), if it can be had at once. */
void courier_share_lock(struct courier *courier, const struct held_file *file);
/* Exactly `size` bytes, which last until the courier's next read. */
bool courier_read(struct courier *courier, const struct held_file *file, uint64_t offset,
                  size_t size, struct bytes *bytes, struct error *err);
void courier_close(struct courier *courier, struct held_file *file);

/* A time of a file_status on the tape's clock; 0 if it is before that clock's 0. */
uint64_t file_time_on_tape(int64_t since_epoch_ns);
/* By how much a file's times may be early. */
uint64_t file_time_step_ns(void);
