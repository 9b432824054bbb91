/* Writing a jitdump, for workloads and unit tests. */
#pragma once

#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct jitdump_line {
    uint64_t address;
    uint32_t line;
    const char *file;
};

static inline void jitdump_pair(FILE *out, uint32_t first, uint32_t second)
{
    fwrite((uint32_t[]){first, second}, sizeof first, 2, out);
}

static inline void jitdump_word(FILE *out, uint64_t word)
{
    fwrite(&word, sizeof word, 1, out);
}

static inline void jitdump_string(FILE *out, const char *text)
{
    fwrite(text, 1, strlen(text) + 1, out);
}

static inline void jitdump_record(FILE *out, uint32_t kind, size_t body_bytes, uint64_t stamp)
{
    jitdump_pair(out, kind, (uint32_t)(16 + body_bytes));
    jitdump_word(out, stamp);
}

/* `flags` is 1 if stamps are the TSC's. */
static inline void jitdump_header(FILE *out, uint32_t pid, uint64_t stamp, uint64_t flags)
{
    jitdump_pair(out, 0x4a695444, 1);
    jitdump_pair(out, 40, EM_X86_64);
    jitdump_pair(out, 0, pid);
    jitdump_word(out, stamp);
    jitdump_word(out, flags);
}

/* `code` may be NULL. */
static inline void jitdump_load(FILE *out, uint32_t pid, uint64_t stamp, uint64_t address,
                                size_t size, const char *name, const void *code)
{
    jitdump_record(out, 0, 40 + strlen(name) + 1 + (code ? size : 0), stamp);
    jitdump_pair(out, pid, pid);
    jitdump_word(out, address);
    jitdump_word(out, address);
    jitdump_word(out, size);
    jitdump_word(out, stamp); /* for an index, which only has to be unique */
    jitdump_string(out, name);
    if (code)
        fwrite(code, 1, size, out);
}

static inline void jitdump_move(FILE *out, uint64_t stamp, uint64_t from, uint64_t to, size_t size)
{
    jitdump_record(out, 1, 48, stamp);
    jitdump_pair(out, 0, 0);
    fwrite((uint64_t[]){to, from, to, size, 0}, sizeof to, 5, out);
}

static inline void jitdump_lines(FILE *out, uint64_t address, const struct jitdump_line *lines,
                                 size_t count)
{
    size_t bytes = 16;

    for (size_t i = 0; i < count; i++)
        bytes += 16 + strlen(lines[i].file) + 1;
    jitdump_record(out, 2, bytes, 0);
    jitdump_word(out, address);
    jitdump_word(out, count);
    for (size_t i = 0; i < count; i++) {
        jitdump_word(out, lines[i].address);
        jitdump_pair(out, lines[i].line, 0);
        jitdump_string(out, lines[i].file);
    }
}

/* For the next load. It has no .eh_frame_hdr. */
static inline void jitdump_unwind(FILE *out, const void *eh_frame, size_t size)
{
    jitdump_record(out, 4, 24 + size, 0);
    fwrite((uint64_t[]){size, 0, 0}, sizeof(uint64_t), 3, out);
    fwrite(eh_frame, 1, size, out);
}
