/* The outcome of the first pass for one recording: all that its samples are resolved against. */
#pragma once

#include "convert/input/recording.h"
#include "convert/resolve/module.h"
#include "convert/timeline/timeline.h"

struct process_code {
    const struct jit_process *jit; /* or NULL */
    uint32_t generated_module;
    struct runtime_process runtimes;
};

struct mapped_code {
    uint32_t module; /* 0 for anonymous memory */
    uint64_t elf_offset;
};

/* Immutable while samples are resolved, so threads share it. */
struct indexed_recording {
    struct recording *recording;
    struct timeline *timeline;
    struct mapped_code *mappings;   /* beside those of the timeline's spaces */
    struct process_code *processes; /* beside the timeline's */
    struct kernel *kernel;
    uint32_t kernel_module;
    struct jit *jit;
    struct id_map module_by_interpreter;
    struct id_map redundant_ids; /* see double_coverage.h */
    uint64_t start_ns;           /* the recording's `first_ns`, in the profile's time */
};

/* Adds the recording's modules. `recording` and `store` outlive the index. */
void indexed_recording_init(struct indexed_recording *indexed, struct recording *recording,
                            struct image_store *store, struct modules *modules);
void indexed_recording_free(struct indexed_recording *indexed);

static inline uint64_t indexed_recording_profile_time(const struct indexed_recording *indexed,
                                                      uint64_t time_ns)
{
    uint64_t first_ns = indexed->recording->first_ns;

    return indexed->start_ns + (MAX(time_ns, first_ns) - first_ns);
}
