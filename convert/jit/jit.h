/* Names for generated code, by process, time and address, from the JIT files in a bundle. */
#pragma once

#include "convert/bundle/bundle.h"
#include "convert/jit/code.h"
#include "convert/names/symbols/code_name.h"

struct jit;
/* All that one program of one process announced, or inherited. */
struct jit_process;

/*
 * Reads the files. What the user should know, such as bad lines, is added to `notes`. If the
 * recording was cut, what runtimes announced from `unwatched_ns` on may be missing from it.
 */
struct jit *jit_load(const struct tape_header *header, const struct bundle *bundle,
                     uint64_t unwatched_ns, string_array *notes);
void jit_free(struct jit *jit);

/*
 * For the program that ran as `pid` from `from_ns` until `to_ns`, when it called exec or the pid
 * was used again; NULL if it has no described code. If it began by a fork and not by an exec,
 * `parent` is the result for its parent. Called from one thread, before the functions below.
 */
const struct jit_process *jit_process_for(struct jit *jit, uint32_t pid, uint64_t from_ns,
                                          uint64_t to_ns, const struct jit_process *parent);

/*
 * Whether samples must be shown to jit_see_sample() first, because a runtime that is not known to
 * be punctual has used an address again. Any thread may show them.
 */
bool jit_needs_samples(const struct jit *jit);
void jit_see_sample(const struct jit_process *process, uint64_t time_ns, uint64_t address);

/*
 * NULL if nothing is known to have lain there then; a code without a size or a name if several
 * functions may have. Narrows `holds` to times that have the same answer, for a cache. Logarithmic;
 * threads may share `process`.
 */
const struct jit_code *jit_code_at(const struct jit_process *process, uint64_t time_ns,
                                   uint64_t address, struct jit_period *holds);

/* From one thread at a time. */
void jit_describe(struct jit *jit, const struct jit_code *code, uint64_t address,
                  struct code_name *name);
