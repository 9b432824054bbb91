/*
 * What conv knows of language runtimes. Each has a folder in convert/runtime/ and a row in the
 * table of runtime.c, and no other code names one. A row answers four questions:
 *
 *   1. Is this process, this binary or this generated code mine?
 *   2. What is this address called at this time?
 *   3. How is this frame left?
 *   4. Which of my frames replace this native one?
 *
 * Every member but `name` is optional. Without it, code is named and unwound like that of any other
 * program, so a runtime that writes a plain perf map and keeps frame pointers needs no row.
 *
 * This header includes nothing of convert/, so that every layer can ask, and the runtimes' folders
 * can use every layer. Answers depend only on the arguments: they are cached, and any thread asks.
 */
#pragma once

#include "format/support/buffer.h"

struct bundle_file;
struct code_name;
struct cursor;
struct image_files;
struct interner;
struct jit_code;
struct machine;
struct rule_draft;
struct runtime_step;
struct source_frame;

/* A bit for each row of the table. One process can host several runtimes. */
typedef uint16_t runtime_set;

struct runtime_process {
    runtime_set runtimes;
    bool asked_for_frame_pointers; /* its command line has their `frame_pointer_option` */
};

/* The tables that a runtime keeps in a binary. Zeroed if the binary is no runtime's. */
struct runtime_binary {
    const struct runtime *runtime;
    void *tables;
};

struct runtime_function {
    const char *name;
    uint64_t start, size;
};

/* One frame of a stack: in a runtime's binary, or else in generated code. */
struct runtime_frame {
    uint64_t address;
    struct runtime_binary binary;
    const struct jit_code *code;    /* what lay there at the sample's time, if that is known */
    struct runtime_process process; /* for generated code */
};

/* When a runtime writes the line or record for new code. */
enum announcing {
    ANNOUNCES_UNKNOWN,
    ANNOUNCES_FIRST, /* before the code runs */
    ANNOUNCES_SOON,  /* from a queue, while the code may already run */
};

/*
 * Sentences that reach rpt in the profile. Each says what to do to get something that is missing.
 */
struct runtime_advice {
    const char *names, *lines, *stacks;
};

/* For an interpreter whose frames come with each sample: see format/interpreted/frames.h. */
struct heap_frames {
    uint32_t interpreter;  /* its enum interpreter */
    const char *image;     /* the name under which its functions stand */
    const char *evaluator; /* how the symbol of the native function that runs them starts */
    /* Fills in `frame` for a place in the code. `texts` keeps strings. False if it is malformed. */
    bool (*describe)(struct bytes description, uint32_t place, struct interner *texts,
                     struct source_frame *frame);
};

struct runtime {
    const char *name;

    /* 1. Is it mine? */

    /* Whether a process that maps a file of this base name hosts the runtime. */
    bool (*is_own_file)(const char *name);
    /* Whether a mapped file of this base name is no binary, but has code that it announces. */
    bool (*holds_generated_code)(const char *name);
    /* Whether it generated the code that `file` announces under this name. */
    bool (*is_own_code)(const struct bundle_file *file, struct bytes name);
    /* Its tables in a binary, as one block for free(); NULL if the binary has none. */
    void *(*open_binary)(struct image_files *files);

    /* 2. What is this address called? For generated code, convert/jit finds it by the time. */

    bool (*function_at)(const void *tables, uint64_t address, struct runtime_function *function);
    /* Appends the name that people know a function by, given the name that was announced. */
    void (*put_name)(struct buffer *out, const char *announced);
    /* Appends what tells a function from its overloads, such as "(int)"; or nothing. */
    void (*put_parameters)(struct buffer *out, const char *name);
    /* Fills in where a function is declared, if its announced name tells. `texts` keeps strings. */
    void (*find_declaration)(const char *announced, struct interner *texts,
                             struct source_frame *frame);
    /* Reads the path of an entry in a jitdump's line table, if that is no plain string. */
    struct bytes (*read_line_path)(struct cursor *entries, const struct jit_code *code,
                                   bool is_last);
    enum announcing announces;

    /* 3. How is this frame left? */

    /* Fills in `rule`, or returns false to leave the frame to the usual rules. */
    bool (*leave_frame)(const struct runtime_frame *frame, const struct machine *machine,
                        struct rule_draft *rule);
    const char *frame_pointer_option;
    /*
     * For generated code that no rule can describe. In a stack copy, `step` then takes the place of
     * the rule, and may also say which of the runtime's functions the frame runs.
     */
    bool (*can_step)(const struct jit_code *code, const struct machine *machine);
    bool (*step)(struct runtime_step *step);

    /* 4. Which of my frames replace this native one? */

    /*
     * Pushes them on `name`, innermost first, and sets its extent; false if it has none. Generated
     * code gets its frames from its line table without this.
     */
    bool (*expand_frame)(const struct runtime_frame *frame, struct code_name *name);
    /* For code with scopes: the one to show for an offset in that range, if not always its own. */
    uint32_t (*scope_at)(const struct jit_code *code, uint64_t offset, size_t range);

    /* Whether `code` runs in place of the call that seems to have called it. */
    bool (*takes_over_from)(const struct jit_code *code, const struct jit_code *caller);
    /* NULL unless rec reads its frames from its heap. They then stand beside the native ones. */
    const struct heap_frames *heap_frames;
    /* Whether a function only serves to run the language's code, so that views may fold it away. */
    bool (*is_interpreter_code)(const char *file_name, const char *symbol);
    /* Whether a function that lies in its binary without unwind rules is one of LINK_OPTIONAL. */
    bool (*has_optional_frame)(const char *symbol);

    struct runtime_advice advice;
};

/* The runtimes that a process hosts if it maps this file. */
runtime_set runtimes_of_file(const char *path);
bool runtimes_generate_code_in(const char *path);
/* `command` may be NULL. */
struct runtime_process runtime_process_of(runtime_set runtimes, const char *command);
/* NULL if no row claims the code. */
const struct runtime *runtime_of_code(const struct bundle_file *file, struct bytes name);
/* NULL if no row has `heap_frames` with this number. */
const struct runtime *runtime_of_interpreter(uint32_t interpreter);
/* `symbol` is NULL for a function without a name. */
bool runtimes_claim_as_interpreter(const char *file_name, const char *symbol);
bool runtimes_know_optional_frame(const char *symbol);

struct runtime_binary runtime_binary_open(struct image_files *files);
void runtime_binary_close(struct runtime_binary *binary);
bool runtime_function_at(struct runtime_binary binary, uint64_t address,
                         struct runtime_function *function);

/* These ask `owner`, the runtime of the frame's binary or code; without one, the process's. */
bool runtime_leave_frame(const struct runtime *owner, const struct runtime_frame *frame,
                         const struct machine *machine, struct rule_draft *rule);
bool runtime_expand_frame(const struct runtime *owner, const struct runtime_frame *frame,
                          struct code_name *name);

/* For the generated code of a process. `names` and `lines` are never NULL. */
struct runtime_advice runtimes_advice(runtime_set runtimes);
