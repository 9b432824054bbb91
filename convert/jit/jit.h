/* Names for generated code, by process, time and address, from the JIT files in a bundle. */
#pragma once

#include "convert/bundle/bundle.h"
#include "convert/names/code_name.h"

struct jit;
/* All that one program of one process announced. */
struct jit_process;

/* One function at one place. */
struct jit_code {
    uint64_t start, size;
    struct bytes eh_frame; /* from a jitdump's unwind record, or empty */
    uint64_t eh_frame_address;
    struct bytes code; /* or empty */
    bool python_trampoline;
    bool keeps_frame_pointer; /* known for certain, though it is a JVM's */
};

/* Reads the files. What the user should know, such as bad lines, is added to `notes`. */
struct jit *jit_load(const struct tape_header *header, const struct bundle *bundle,
                     string_array *notes);
void jit_free(struct jit *jit);

/*
 * For the program that ran as `pid` from `from_ns` until `to_ns`, when it called exec or the pid
 * was used again; NULL if it announced no code. Called from one thread, before the functions below.
 */
const struct jit_process *jit_process_for(struct jit *jit, uint32_t pid, uint64_t from_ns,
                                          uint64_t to_ns);

/* NULL if nothing, or nothing certain, lay there then. Logarithmic; threads may share it. */
const struct jit_code *jit_code_at(const struct jit_process *process, uint64_t time_ns,
                                   uint64_t address);

/* From one thread at a time. */
void jit_describe(struct jit *jit, const struct jit_code *code, uint64_t address,
                  struct code_name *name);
