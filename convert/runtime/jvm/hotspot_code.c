#include "convert/runtime/jvm/hotspot_code.h"

struct jvm_frame_notes hotspot_code_notes(const struct jit_code *code)
{
    struct jvm_frame_notes notes = {0};

    if (code && code->scopes && code->scopes->notes.size >= sizeof notes)
        memcpy(&notes, code->scopes->notes.data, sizeof notes);
    return notes;
}

const struct jit_range *hotspot_code_place_at(const struct jit_code *code, uint64_t offset)
{
    const struct jit_range *ranges = code->scopes->ranges.items;
    size_t count = code->scopes->ranges.count;
    size_t index = first_index_where(i, count, ranges[i].end >= offset);

    return index < count && ranges[index].end == offset ? &ranges[index] : NULL;
}

/* Releases put different words around a stub's name. */
static bool is_named(const struct jit_code *code, const char *part)
{
    return memmem(code->name.data, code->name.size, part, strlen(part));
}

bool hotspot_code_is_trampolines(const struct jit_code *code)
{
    return jit_name_starts_with(code->name, "InlineCacheBuffer") ||
           jit_name_starts_with(code->name, "vtable chunks") ||
           jit_name_starts_with(code->name, "native signature handlers");
}

bool hotspot_code_thaws_callers(const struct jit_code *code)
{
    return is_named(code, "cont_returnBarrier") || is_named(code, "return barrier");
}

static void follow_the_rest(struct frame_flow *flow, uint64_t from, uint64_t end,
                            struct frame_tracker tracker)
{
    for (uint64_t at = from; at < end; at++)
        if (!frame_flow_has_reached(flow, at))
            frame_flow_follow(flow, at, tracker);
}

/* "mov $METHOD, %rbx; jmp": the way from one of the method's calls to an interpreted callee. */
static bool is_stub_to_interpreter(struct bytes code, uint64_t at)
{
    enum { MOVE_BYTES = 10 };

    return at + MOVE_BYTES < code.size && code.data[at] == 0x48 && code.data[at + 1] == 0xbb &&
           code.data[at + MOVE_BYTES] == 0xe9;
}

/*
 * No branch leads to exception handlers, or to the cases of a jump table. They lie in the body,
 * whose frame is whole. The JVM overwrites the entry of a method that is being replaced, so the
 * body does not depend on that either.
 */
static void follow_method(struct frame_flow *flow, const struct jit_code *code,
                          const struct jvm_frame_notes *notes)
{
    struct frame_tracker body = frame_tracker_in_compiled_frame(notes->frame_bytes);

    for (uint64_t at = notes->stubs; at < code->code.size; at++)
        if (is_stub_to_interpreter(code->code, at))
            frame_flow_follow(flow, at, frame_tracker_called());
    frame_flow_follow(flow, notes->entry, frame_tracker_called());
    frame_flow_follow(flow, 0, frame_tracker_called());
    if (notes->frame_bytes)
        follow_the_rest(flow, notes->frame_complete, code->code.size, body);
}

/* The stub for a poll at a return is called. Those for other polls begin by pushing rbx. */
static bool is_jumped_to(const struct jit_code *code)
{
    struct x86_instruction first = {0};

    if (!is_named(code, "SafepointBlob"))
        return is_named(code, "ExceptionBlob");
    for (size_t at = 0; first.effect == X86_OTHER && x86_decode(code->code, at, &first);)
        at += first.size;
    return first.effect == X86_PUSH && first.operand != X86_RBP;
}

/* These start in the frame of some other code. */
static bool has_no_known_entry(const struct jit_code *code, const struct jvm_frame_notes *notes)
{
    return is_named(code, "catch_exception") || is_named(code, "exception_handler") ||
           (is_named(code, "forward_exception") && notes->frame_bytes) ||
           hotspot_code_thaws_callers(code) || is_named(code, "cont_preempt");
}

static void follow_stub(struct frame_flow *flow, const struct jit_code *code,
                        const struct jvm_frame_notes *notes)
{
    if (is_named(code, "I2C/C2I"))
        follow_the_rest(flow, 0, code->code.size, frame_tracker_called());
    else if (is_named(code, "_linkTo") || is_named(code, "_invokeBasic"))
        follow_the_rest(flow, 0, code->code.size, frame_tracker_called_by_interpreter());
    else if (is_jumped_to(code))
        frame_flow_follow(flow, 0, frame_tracker_jumped_to());
    else if (!has_no_known_entry(code, notes))
        frame_flow_follow(flow, 0, frame_tracker_called());
}

static struct frame_map *map_frames(const struct jit_code *code)
{
    struct jvm_frame_notes notes = hotspot_code_notes(code);
    struct frame_flow *flow = frame_flow_new(code->code, notes.kind != JVM_COMPILED_METHOD);

    if (notes.kind == JVM_COMPILED_METHOD)
        follow_method(flow, code, &notes);
    else if (notes.kind == JVM_STUB)
        follow_stub(flow, code, &notes);
    else if (notes.kind == JVM_METHOD_ENTRY)
        frame_flow_follow(flow, notes.entry, frame_tracker_called_by_interpreter());
    else if (notes.kind == JVM_BYTECODE)
        follow_the_rest(flow, notes.entry, code->code.size, frame_tracker_in_interpreted_frame());
    return frame_flow_finish(flow);
}

const struct frame_map *hotspot_code_frames(const struct jit_code *code)
{
    struct jit_scopes *scopes = code->scopes;

    if (once_begin(&scopes->analysed)) {
        scopes->analysis = map_frames(code);
        once_end(&scopes->analysed);
    }
    return scopes->analysis;
}
