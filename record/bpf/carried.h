/* BPF programs that travel inside rec, and are loaded with libbpf. For builds with HAVE_BPF. */
#pragma once

#include <bpf/libbpf.h>

#include "format/support/buffer.h"

/*
 * Defines `struct bytes name(void)`, which gives the object file at `path` of the build folder. The
 * Makefile must say that the source which uses this depends on that file.
 */
#define CARRY_BPF_OBJECT(name, path)                                                               \
    __asm__(".pushsection .rodata\n"                                                               \
            ".balign 8\n" #name "_start: .incbin \"" path "\"\n" #name "_end:\n"                   \
            ".popsection");                                                                        \
    extern const uint8_t name##_start[] __attribute__((visibility("hidden")));                     \
    extern const uint8_t name##_end[] __attribute__((visibility("hidden")));                       \
    static struct bytes name(void)                                                                 \
    {                                                                                              \
        return (struct bytes){name##_start, (uintptr_t)name##_end - (uintptr_t)name##_start};      \
    }

/* Reads the object, and asks nothing of the kernel yet. End it with bpf_object__close(). */
struct bpf_object *carried_open(struct bytes object_file, const char *name, struct error *err);

/*
 * Nothing is pinned, so the kernel unloads it all with the last descriptor, also after `kill -9`.
 * The cause of a failure goes after a colon: "loading BPF programs needs root, or...". With
 * RINGTAPE_BPF_LOG set, libbpf and the verifier explain themselves on standard error.
 */
bool carried_load(struct bpf_object *object, struct error *err);
