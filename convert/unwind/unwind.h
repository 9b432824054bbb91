/* The user part of a sample's call stack: from a stack copy, or from the kernel's chain. */
#pragma once

#include "convert/jit/jit.h"
#include "convert/names/image.h"
#include "format/kernel_record.h"

enum site_kind {
    SITE_UNMAPPED,  /* no executable mapping is known there */
    SITE_IMAGE,     /* a file or the vdso */
    SITE_GENERATED, /* anonymous memory, or code that a JIT file describes */
};

/* What lay at an address of the sample's process, at the sample's time. */
struct code_site {
    enum site_kind kind;
    struct runtime_process process;
    struct image *image;
    const struct jit_code *code; /* NULL if generated code is not described */
    uint64_t address;            /* in `image`, as image_address_of() gives it; else unchanged */
    /*
     * The unwinder's own word, 0 at first. It stays with the site while that is cached, so a
     * rule's number kept here saves a look-up.
     */
    uint32_t memo;
    uint32_t location; /* the finder's number for this place in this code, counted from 0 */
};

struct code_finder {
    /* Never NULL; good until the next call. A repeated call costs one cache probe. */
    struct code_site *(*find)(struct code_finder *finder, uint64_t address);
    /* Whether find() would give a mapped site. It numbers no location, so any word may be tried. */
    bool (*holds_code)(struct code_finder *finder, uint64_t address);
    uint32_t missing_caller; /* the location that stands for one frame that cannot be known */
    /* The location of `address` in a code that find() gave, such as a place in its bytecodes. */
    uint32_t (*locate)(struct code_finder *finder, const struct jit_code *code, uint64_t address);
};

struct unwound {
    /*
     * The `location` of each frame's site, leaf first, at most UNWIND_MAX_FRAMES. A site is found
     * by the program counter for the leaf and for a frame that a signal interrupted, and by the
     * return address less one for a caller.
     */
    u32_array locations;
    u64_array stack_pointers; /* of the first frames, as far as a stack copy showed them */
    enum stack_cut cut;
    bool leaf_is_replaced; /* by its runtime: the first location is not that of the sampled pc */
};

enum { UNWIND_MAX_FRAMES = 8192 };

/* The unwind tables of all images, each read once. Threads share it. */
struct unwind_tables;

struct unwind_tables *unwind_tables_new(void);
void unwind_tables_free(struct unwind_tables *tables);

/* The range of the unwind rule that covers `address`, which stands in for a nameless function. */
bool unwind_tables_range(struct unwind_tables *tables, struct image *image, uint64_t address,
                         uint64_t *start, uint64_t *size);

/* One for each thread. It must always be given the same finder. */
struct unwinder;

struct unwinder *unwinder_new(struct unwind_tables *tables);
void unwinder_free(struct unwinder *unwinder);

/* What a sample holds of user space. The machine is the header's. */
struct user_state {
    const struct tape_header *header;
    const struct tape_event *event;
    const struct kernel_sample *sample;
    struct bytes chain;  /* the u64s after PERF_CONTEXT_USER */
    bool chain_at_limit; /* the kernel stopped at perf_event_max_stack */
    bool mask_in_doubt;
};

/*
 * From the registers and the stack copy; and where the copy ends, on along the kernel's chain. The
 * leaf is where the thread was interrupted, which for a precise event is not the sample's ip.
 */
void unwind_stack_copy(struct unwinder *unwinder, const struct user_state *state,
                       struct code_finder *finder, struct unwound *out);

/*
 * A leaf that has no frame hides its caller from the kernel's chain. This is the return address of
 * such a leaf, if the sample holds it: in the link register, or on top of the stack. Else 0.
 */
uint64_t unwind_leaf_return(struct unwinder *unwinder, const struct user_state *state,
                            struct code_finder *finder);

/*
 * From the kernel's chain, as far as it can be trusted. Of the sample it reads only the chain, so
 * the result may be cached.
 */
void unwind_frame_pointers(struct unwinder *unwinder, const struct user_state *state,
                           uint64_t leaf_return, struct code_finder *finder, struct unwound *out);
