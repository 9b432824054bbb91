/* What DWARF said of an address or a function, as items of a memo. */
#pragma once

#include "convert/cache/memo.h"
#include "convert/names/symbols/code_name.h"

/* For one thread. Zero it, and set the first two. */
struct remembered {
    struct memo *names, *runs;
    uint64_t built_s; /* differs between copies of one file, so it is not kept */
    struct memo_draft names_draft, runs_draft;
    struct id_map item_by_text;
    struct buffer scratch;
};

/* These two are false if the memo has no answer. What they give points into the memo. */
bool remembered_name(const struct remembered *remembered, uint64_t address, struct code_name *name);
bool remembered_runs(const struct remembered *remembered, uint64_t start, uint32_t size,
                     code_run_array *runs);

/* The texts that these two are given stay where they are until remembered_end(). */
void remember_name(struct remembered *remembered, uint64_t address, const struct code_name *name);
void remember_runs(struct remembered *remembered, uint64_t start, uint32_t size,
                   const struct code_run *runs, size_t count);

void remembered_end(struct remembered *remembered);
