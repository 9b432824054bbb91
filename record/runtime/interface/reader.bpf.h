/*
 * What the BPF code of each interpreter is given. It supplies functions that walk its frames one at
 * a time, which frames.bpf.h calls. Those are global, so the verifier checks each only once.
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "format/interpreted/words.h"

/* Defines `static type *name(void)`, which gives this CPU's one value, or NULL. */
#define SCRATCH(name, value_type)                                                                  \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);                                                   \
        __uint(max_entries, 1);                                                                    \
        __uint(key_size, sizeof(__u32));                                                           \
        __uint(value_size, sizeof(value_type));                                                    \
    } name##_map SEC(".maps");                                                                     \
    static __always_inline value_type *name(void)                                                  \
    {                                                                                              \
        __u32 only = 0;                                                                            \
        return bpf_map_lookup_elem(&name##_map, &only);                                            \
    }

/* Keeps the compiler from folding away a bound that the verifier must see. */
#define BOUNDED(value, most)                                                                       \
    ({                                                                                             \
        __u64 bounded_ = (value);                                                                  \
        asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(bounded_) : "i"(most));                 \
        bounded_;                                                                                  \
    })

enum step {
    STEP_ON,
    STEP_ON_WITH_CODE, /* `code_message` describes the frame's code, and must be sent */
    STEP_AT_ROOT,
    STEP_LOST,
};

enum { MAX_DESCRIPTION_BYTES = 18432, SENT_SLOTS = 1 << 16, LOWEST_ADDRESS = 1 << 16 };

/* A message starts at `kind`, so that what follows is aligned in the ring too. */
struct frames_message {
    __u32 count;
    __u32 kind;
    __u64 words[INTERPRETED_MAX_WORDS + 1];
};

struct code_message {
    __u64 receipt; /* what code_is_known() looks for */
    __u32 slot;
    __u32 kind;
    struct code_heading heading;
    __u8 rest[MAX_DESCRIPTION_BYTES];
};

SCRATCH(frames_message, struct frames_message)
SCRATCH(code_message, struct code_message)

/* Receipts of the descriptions that were sent. Two that meet in a slot are only sent again. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SENT_SLOTS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} sent_code SEC(".maps");

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* A read that fails takes a page fault, so small numbers are not tried. */
static __always_inline int read_user(void *to, __u64 size, __u64 address)
{
    return address >= LOWEST_ADDRESS && bpf_probe_read_user(to, size, (const void *)address) == 0;
}

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
    __u64 word = 0;

    read_user(&word, sizeof word, address);
    return word;
}

static __always_inline void put_word(struct frames_message *frames, __u64 word)
{
    frames->words[BOUNDED(frames->count, INTERPRETED_MAX_WORDS)] = word;
    frames->count++;
}

static __always_inline __u64 frame_word(__u64 code_hash, __u64 place)
{
    return FRAME_BIT | code_hash << FRAME_PLACE_BITS |
           (place < FRAME_PLACE_UNKNOWN ? place : FRAME_PLACE_UNKNOWN);
}

/* It differs for each process, since rec drops what strangers send, and for each while. */
static __always_inline __u64 receipt_seed(void)
{
    return mix(bpf_get_current_pid_tgid() >> 32, bpf_ktime_get_ns() >> CODE_RESEND_SHIFT << 32);
}

/* If not, `code_message` is made ready for all but the size and the rest. */
static __always_inline int code_is_known(__u64 code_hash, __u64 seed, enum interpreter interpreter)
{
    __u64 receipt = mix(seed, code_hash);
    __u32 slot = receipt >> 48;
    const __u64 *sent = bpf_map_lookup_elem(&sent_code, &slot);

    if (!sent || *sent == receipt)
        return 1;

    struct code_message *message = code_message();

    if (!message)
        return 1;
    message->receipt = receipt;
    message->slot = slot;
    message->kind = MESSAGE_CODE;
    message->heading.id = frame_word(code_hash, 0) >> FRAME_PLACE_BITS;
    message->heading.interpreter = interpreter;
    return 0;
}
