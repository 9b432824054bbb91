/* A JVM's jitdump as the agent would write it, and walks through made-up samples of it. */
#pragma once

#include "convert/jit/code_index.h"
#include "convert/unwind/cfi/machine.h"
#include "convert/unwind/unwind.h"
#include "format/jitdump.h"
#include "format/jvm/frame_notes.h"
#include "tests/workloads/jitdump.h"

#define JVM_STACK UINT64_C(0x7000000)

struct made_up_jvm {
    struct code_finder finder;
    FILE *dump;
    char *dumped;
    size_t dumped_bytes;
    struct jit_source source;
    struct code_index index;
    struct code_site site;
    ARRAY(struct code_site) locations;
    struct buffer text;
};

static inline void jvm_begin(struct made_up_jvm *jvm)
{
    *jvm = (struct made_up_jvm){.source.about.from_jvm = true};
    jvm->dump = open_memstream(&jvm->dumped, &jvm->dumped_bytes);
    jitdump_header(jvm->dump, 1, 1, 0);
}

static inline void jvm_put_record(FILE *dump, uint32_t kind, uint64_t stamp, struct bytes body)
{
    jitdump_record(dump, kind, body.size, stamp);
    if (body.size)
        fwrite(body.data, 1, body.size, dump);
}

/* A method "C.NAME" whose 16 bytecodes lie 64 bytes below its handle: 8 at line 10, 8 at line 11.
 */
static inline void jvm_put_method(FILE *dump, uint64_t stamp, uint32_t number, uint64_t handle,
                                  const char *name)
{
    struct buffer body = {0};

    buffer_put(&body, "\0LC;.\0C.java", sizeof "\0LC;.\0C.java");
    buffer_put_varint(&body, number);
    buffer_put_varint(&body, 2 * handle);
    buffer_put_string(&body, name);
    buffer_put(&body, "()V", sizeof "()V");
    buffer_put(&body, (uint8_t[]){16, 2 * 64 - 1, 2, 0, 2 * 10, 2 * 8, 2 * 1}, 7);
    jvm_put_record(dump, JITDUMP_METHODS, stamp, buffer_bytes(&body));
    buffer_free(&body);
}

static inline void jvm_put_code(FILE *dump, uint64_t stamp, uint64_t start, const char *name,
                                struct jvm_frame_notes notes, struct bytes ranges,
                                struct bytes code)
{
    struct buffer body = {0};

    buffer_put_u64(&body, start);
    buffer_put_varint(&body, sizeof notes);
    buffer_put(&body, &notes, sizeof notes);
    buffer_put(&body, ranges.data, ranges.size);
    jvm_put_record(dump, JITDUMP_SCOPES, stamp, buffer_bytes(&body));
    body.size = 0;
    buffer_put(&body, (uint64_t[]){1, start, start, code.size, 0}, 5 * sizeof(uint64_t));
    buffer_put(&body, name, strlen(name) + 1);
    buffer_put(&body, code.data, code.size);
    jvm_put_record(dump, JITDUMP_LOAD, stamp, buffer_bytes(&body));
    buffer_free(&body);
}

static inline uint32_t jvm_locate(struct code_finder *finder, const struct jit_code *code,
                                  uint64_t address)
{
    struct made_up_jvm *jvm = (struct made_up_jvm *)finder;

    array_push(&jvm->locations, (struct code_site){.code = code, .address = address});
    return (uint32_t)jvm->locations.count - 1;
}

static inline struct code_site *jvm_find(struct code_finder *finder, uint64_t address)
{
    struct made_up_jvm *jvm = (struct made_up_jvm *)finder;
    const struct jit_placement *placement =
        code_index_find(&jvm->index, INT64_MAX, address, &(struct jit_period){0}).current;
    const struct jit_code *code = placement ? &placement->code : NULL;

    jvm->site =
        (struct code_site){code ? SITE_GENERATED : SITE_UNMAPPED, .code = code, .address = address,
                           .location = jvm_locate(finder, code, address)};
    return &jvm->site;
}

static inline bool jvm_holds_code(struct code_finder *finder, uint64_t address)
{
    return jvm_find(finder, address)->code;
}

static inline void jvm_load(struct made_up_jvm *jvm)
{
    fclose(jvm->dump);

    struct bytes file = {(uint8_t *)jvm->dumped, jvm->dumped_bytes};

    jitdump_read(&jvm->source, &(extent_list){&file, 1}, &(struct error){0});
    code_index_add(&jvm->index, &jvm->source);
    code_index_finish(&jvm->index);
    jvm->finder = (struct code_finder){jvm_find, jvm_holds_code, 0, jvm_locate};
}

static inline void jvm_put_names(struct made_up_jvm *jvm, const u32_array *locations)
{
    struct bundle *bundle = bundle_new();
    struct code_name name = {0};

    bundle_finish(bundle);

    struct jit *jit = jit_load(&(struct tape_header){0}, bundle, UINT64_MAX, NULL);

    array_each (location, locations) {
        const struct code_site *site = &jvm->locations.items[*location];

        name.frames.count = 0;
        if (site->code)
            jit_describe(jit, site->code, site->address, &name);
        array_each (frame, &name.frames)
            buffer_printf(&jvm->text, frame->line ? "%s:%u " : "%s ", frame->name, frame->line);
    }
    array_free(&name.frames);
    jit_free(jit);
    bundle_free(bundle);
}

/*
 * "LEAF:LINE CALLER:LINE CAUSE" for a masked sample, until the next call. `registers` go by DWARF
 * number, and sp is JVM_STACK.
 */
static inline const char *jvm_walk(struct made_up_jvm *jvm,
                                   const uint64_t registers[REGISTER_COUNT], struct bytes stack)
{
    const struct machine *machine = machine_by_id(EM_X86_64);
    uint64_t sampled[REGISTER_COUNT] = {0};
    struct tape_event event = {.sample_regs_user = register_bit(machine->sampled_count) - 1,
                               .sample_stack_user = (uint32_t)stack.size,
                               .masked = true};
    struct kernel_sample sample = {.regs = {(uint8_t *)sampled, sizeof sampled}, .stack = stack};
    struct user_state state = {&(struct tape_header){.machine = EM_X86_64}, &event, &sample};
    struct unwinder *unwinder = unwinder_new(NULL);
    struct unwound out = {0};

    for (size_t bit = 0; bit < machine->sampled_count; bit++) {
        unsigned number = machine->sampled[bit];

        sampled[bit] = number == machine->sp   ? JVM_STACK
                       : number == NO_REGISTER ? 0
                                               : registers[number];
    }
    jvm->text.size = jvm->locations.count = 0;
    unwind_stack_copy(unwinder, &state, &jvm->finder, &out);
    jvm_put_names(jvm, &out.locations);
    buffer_put_string(&jvm->text, out.cut ? stack_cut_key(out.cut) : "whole");
    array_free(&out.locations);
    array_free(&out.stack_pointers);
    unwinder_free(unwinder);
    return buffer_string(&jvm->text);
}

static inline void jvm_free(struct made_up_jvm *jvm)
{
    code_index_free(&jvm->index);
    jit_source_free(&jvm->source);
    array_free(&jvm->locations);
    buffer_free(&jvm->text);
    free(jvm->dumped);
}
