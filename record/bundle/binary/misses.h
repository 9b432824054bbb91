/* The mapped files that could not be had: why not, and when to try again. */
#pragma once

#include "format/support/hash.h"
#include "record/bundle/context/outbox.h"

/* A zeroed list is empty. */
struct misses {
    ARRAY(struct miss) list;
    struct id_map by_identity; /* an index, plus 1 */
    bool has_hung;
    uint64_t unlisted;
};

/* With `err->code` ENOEXEC it is no omission, since only ELF files have anything to give. */
void misses_add(struct misses *misses, const struct tape_mapping *mapping, const struct error *err);
/* The file was found after all. */
void misses_remove(struct misses *misses, const struct tape_mapping *mapping);
/* Whether to look for the file now, which is not so if it or its file system failed just before. */
bool misses_allow(struct misses *misses, const struct tape_mapping *mapping);

/* Lists as omissions those that `group` lacks, and returns how many there are in all. */
uint64_t misses_report(struct misses *misses, struct outbox *outbox, uint32_t group);
void misses_forget_before(struct misses *misses, uint64_t time_ns);
void misses_free(struct misses *misses);
