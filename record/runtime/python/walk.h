/*
 * Walks the Python frames of one thread. It is told nothing about the process, so
 * it works from the first sample of a forked worker, and for a binary of any name, stripped or not.
 *
 * CPython keeps each thread's state under a pthread key. So one of glibc's slots points at a
 * structure that holds this thread's own pthread_t, and whose frames lead to an object of the type
 * "code". The place of the one and the size of the other give the version.
 */
#pragma once

#include "record/runtime/python/objects.h"

/* glibc has the kernel clear the `tid` of its struct pthread. The first keys' slots follow that. */
enum { TID_TO_KEYS = 0x40, KEY_SLOTS = 32, THREAD_STATE_BYTES = 184 };
#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
enum { PTHREAD_TID = 0x2d0 };
#else
enum { PTHREAD_TID = 0xd0 };
#endif

/* The frames at the top may be markers, or be half gone. */
enum { FRAMES_TO_RECOGNISE = 4 };
/* From 3.11 on, a frame mostly lies just above its caller's, so one read gives several. */
enum { WINDOW_BYTES = 1024, PAGE_BYTES = 4096 };

struct python_walk {
    struct {
        __u64 sequence, value;
    } keys[KEY_SLOTS];
    __u8 thread[OBJECT_ROOM];
    __u8 window[WINDOW_BYTES + OBJECT_ROOM]; /* the last frame that was read, and what lies below */
    __u64 window_start, window_end;
    __u32 last_layout; /* the next thread on this CPU is likely to have it too */
    __u64 frame, c_frame;
    __u64 milestone; /* a frame that comes again only in a circle */
    __u32 depth;
    __u32 calls; /* of the evaluator, so far */
    __u32 is_at_entry;
};

SCRATCH(python_walk, struct python_walk)

static __always_inline __u64 code_of_frame(const struct python_layout *layout, const __u8 *frame)
{
    /* From 3.14 on, the low bits are a tag. */
    return FIELD(__u64, frame, layout->frame_code) & ~7ULL;
}

/* NULL if it cannot be read. */
static __always_inline const __u8 *read_frame(const struct python_reader *reader,
                                              struct python_walk *walk, __u64 address)
{
    int is_object = reader->layout.entry_kind == EACH_FRAME;
    __u64 end = address + reader->layout.frame_bytes, below = address % PAGE_BYTES;

    if (address % sizeof address)
        return NULL;
    if (address < walk->window_start || end > walk->window_end) {
        below = is_object ? 0 : below < WINDOW_BYTES ? below : WINDOW_BYTES;
        walk->window_start = address - below;
        walk->window_end = 0;
        if (!read_user(walk->window, BOUNDED(end - walk->window_start, sizeof walk->window),
                       walk->window_start))
            return NULL;
        walk->window_end = end;
    }

    const __u8 *frame = &walk->window[BOUNDED(address - walk->window_start, WINDOW_BYTES)];

    return !is_object || has_type(reader, FIELD(__u64, frame, OBJECT_TYPE), TYPE_FRAME) ? frame
                                                                                        : NULL;
}

/* Whether `thread` is this thread's state in that layout. If so, the walk stands at its leaf. */
WALK_FUNCTION int python_try_layout(__u32 index, __u64 pthread)
{
    const struct python_layout *layout = &python_layouts[BOUNDED(index, PYTHON_LAYOUT_COUNT - 1)];
    struct python_walk *walk = python_walk();

    if (!walk || FIELD(__u64, walk->thread, layout->thread_id) != pthread)
        return 0;

    struct python_reader *reader = python_reader();

    if (!reader)
        return 0;
    reader->layout = *layout;
    __builtin_memset(reader->types, 0, sizeof reader->types);
    reader->code = reader->name.object = reader->path.object = 0;
    reader->name.width = reader->path.width = 0;
    walk->frame = walk->c_frame = FIELD(__u64, walk->thread, layout->thread_frame);
    if (layout->has_c_frames)
        walk->frame = user_word(walk->c_frame + layout->c_frame_current);

    __u64 address = walk->frame;

    walk->window_end = 0;
    for (int i = 0; i < FRAMES_TO_RECOGNISE; i++) {
        const __u8 *frame = read_frame(reader, walk, address);

        if (!frame)
            break;
        if (python_type_is(user_word(code_of_frame(layout, frame) + OBJECT_TYPE), TYPE_CODE))
            return 1;
        address = FIELD(__u64, frame, layout->frame_previous);
    }
    return 0;
}

WALK_FUNCTION int python_try_thread_state(__u64 address, __u64 pthread)
{
    struct python_walk *walk = python_walk();

    if (!walk || !read_user(walk->thread, THREAD_STATE_BYTES, address))
        return 0;
    for (__u32 i = 0; i < PYTHON_LAYOUT_COUNT; i++) {
        __u32 index = (walk->last_layout + i) % PYTHON_LAYOUT_COUNT;

        if (python_try_layout(index, pthread)) {
            walk->last_layout = index;
            return 1;
        }
    }
    return 0;
}

/* Whether the thread is in Python code. `tid` is the address that the kernel clears at its exit. */
WALK_FUNCTION int python_begin(__u64 tid)
{
    struct python_walk *walk = python_walk();

    if (!walk || !read_user(walk->keys, sizeof walk->keys, tid + TID_TO_KEYS))
        return 0;
    for (int i = 0; i < KEY_SLOTS; i++) {
        if (walk->keys[i].value &&
            python_try_thread_state(walk->keys[i].value, tid - PTHREAD_TID)) {
            walk->depth = walk->calls = walk->is_at_entry = walk->milestone = 0;
            return 1;
        }
    }
    return 0;
}

/* Counts 16-bit instructions from 1. A frame that has yet to start is at 0. */
static __always_inline __u64 place_in_code(const struct python_reader *reader, const __u8 *frame)
{
    const struct python_layout *layout = &reader->layout;
    __s64 last = FIELD(__s32, frame, layout->frame_instruction);

    if (layout->entry_kind == EACH_FRAME)
        return (layout->minor_version < 10 ? last >> 1 : last) + 1;

    __u64 place =
        (FIELD(__u64, frame, layout->frame_instruction) + 2 - reader->code - layout->code_bytes) /
        2;

    return place <= FIELD(__u64, reader->code_object, OBJECT_LENGTH) ? place : FRAME_PLACE_UNKNOWN;
}

static __always_inline enum step put_frame(struct python_reader *reader, const __u8 *frame,
                                           struct frames_message *frames)
{
    __u64 code = code_of_frame(&reader->layout, frame);
    int is_new = !code || code != reader->code;

    if (is_new && !python_read_code(code)) {
        put_word(frames, WORD_UNREADABLE);
        return STEP_ON;
    }
    /* From 3.13 on, a frame that only checks what __init__ returns has that word for its path. */
    if (reader->name.object == reader->path.object && reader->layout.minor_version >= 13)
        return STEP_ON;
    put_word(frames, frame_word(reader->code_hash, place_in_code(reader, frame)));
    return is_new && !code_is_known(reader->code_hash) && python_describe_code() ? STEP_ON_WITH_CODE
                                                                                 : STEP_ON;
}

/* Moves on to the caller's node in the list of C frames, and gives the frame that it is running. */
static __always_inline __u64 leave_c_frame(const struct python_layout *layout,
                                           struct python_walk *walk)
{
    walk->c_frame = user_word(walk->c_frame + layout->c_frame_current + sizeof(__u64));
    return user_word(walk->c_frame + layout->c_frame_current);
}

/*
 * 3.11 and 3.12 publish a new call of the evaluator before they give it a frame. Until then it
 * shows whatever was on the stack, and the true frames are those of its caller.
 */
static __always_inline enum step start_from_caller(struct python_walk *walk,
                                                   struct frames_message *frames, __u64 caller)
{
    frames->count = 0;
    walk->frame = caller;
    walk->calls = 1;
    walk->milestone = walk->depth = 0;
    return STEP_ON;
}

static __always_inline enum step end_walk(const struct python_layout *layout,
                                          struct python_walk *walk, struct frames_message *frames)
{
    if (!walk->frame && walk->is_at_entry)
        return STEP_AT_ROOT;
    if (!layout->has_c_frames || walk->calls)
        return STEP_LOST;

    __u64 caller = leave_c_frame(layout, walk);

    return caller ? start_from_caller(walk, frames, caller) : STEP_LOST;
}

/* Puts the words of one frame. */
WALK_FUNCTION int python_step(void)
{
    struct python_reader *reader = python_reader();
    struct python_walk *walk = python_walk();
    struct frames_message *frames = frames_message();

    if (!reader || !walk || !frames)
        return STEP_LOST;

    const struct python_layout *layout = &reader->layout;
    __u64 address = walk->frame;
    const __u8 *frame = read_frame(reader, walk, address);

    if (!frame)
        return end_walk(layout, walk, frames);
    if (walk->depth == INTERPRETED_MAX_FRAMES)
        return STEP_LOST;
    if (address == walk->milestone) {
        frames->count = 0;
        return STEP_LOST;
    }
    if (!(walk->depth & (walk->depth + 1)))
        walk->milestone = address;
    walk->depth++;
    walk->frame = FIELD(__u64, frame, layout->frame_previous);

    __u8 entry = frame[layout->frame_entry];
    int is_marker = layout->entry_kind == ENTRY_MARKER && entry >= OWNED_BY_C;
    enum step step = is_marker ? STEP_ON : put_frame(reader, frame, frames);

    walk->is_at_entry = is_marker || layout->entry_kind == EACH_FRAME ||
                        (layout->entry_kind == ENTRY_FLAG && entry);
    if (!walk->is_at_entry)
        return step;
    put_word(frames, layout->has_c_frames ? walk->c_frame : is_marker ? address : WORD_CALL);
    if (layout->has_c_frames) {
        __u64 caller = leave_c_frame(layout, walk);

        if (caller != walk->frame && walk->calls)
            return STEP_LOST;
        if (caller != walk->frame)
            return start_from_caller(walk, frames, caller);
    }
    walk->calls++;
    return step;
}
