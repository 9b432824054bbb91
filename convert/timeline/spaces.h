/* Address spaces through time: which file lay at an address, and how sure that is. */
#pragma once

#include "convert/runtime/interface/runtime.h"
#include "convert/timeline/history.h"

struct mapping {
    uint64_t start, size, file_offset;
    uint64_t time_ns;       /* when it was made, or read from /proc */
    uint32_t file;          /* its row in the history's files */
    bool is_random_program; /* the space's first, where the kernel put a program at random */
};

/* Anonymous memory and its like, which has no file to read names from. */
bool file_is_anonymous(const struct tape_mapping *file);

/* All the spaces of a recording, numbered from 1. */
struct spaces;

/* `history` is sorted, and outlives the spaces. */
struct spaces *spaces_new(struct history *history);
void spaces_free(struct spaces *spaces);

/* These build the spaces, and are called in order of time. `parent` may be 0. */
uint32_t spaces_add(struct spaces *spaces, uint32_t parent, uint64_t time_ns);
void spaces_map(struct spaces *spaces, uint32_t index, const struct happening *mmap);
void spaces_add_reading(struct spaces *spaces, uint32_t index, const struct tape_process *process);
/* After this they are immutable, and threads may share them. */
void spaces_finish(struct spaces *spaces);

/* The most memory that their mappings take so far. */
size_t spaces_mapping_bytes(const struct spaces *spaces);

/* Mappings are numbered from 1. */
size_t spaces_mapping_count(const struct spaces *spaces);
const struct mapping *spaces_mapping(const struct spaces *spaces, uint32_t index);

/* The mapping's number, or 0; `*in_doubt` then says whether a gap or moved code is why. */
uint32_t spaces_mapping_at(const struct spaces *spaces, uint32_t space, uint64_t time_ns,
                           uint64_t address, bool *in_doubt);

/* A time in which spaces_mapping_at() gives the same for each address. */
struct era {
    uint64_t id; /* never 0. Eras with one id give the same, even in different spaces */
    uint64_t from_ns, until_ns;
};

struct era spaces_era_at(const struct spaces *spaces, uint32_t index, uint64_t time_ns);

/* Whether it ever had a mapping, and the runtimes whose files it ever mapped. */
bool spaces_has_mappings(const struct spaces *spaces, uint32_t space);
runtime_set spaces_runtimes(const struct spaces *spaces, uint32_t space);
