/*
 * The agent's jitdump, /tmp/jit-PID.dump. The agent runs inside a JVM, which no failure here may
 * end; so it uses nothing of format/, and gives up quietly. Any thread may call these.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum dump_record_kind { DUMP_LOAD = 0, DUMP_LINES = 2, DUMP_INLINES = 0x52540001 };

struct dump_record {
    enum dump_record_kind kind;
    FILE *body; /* NULL for lack of memory */
    char *data;
    size_t size;
};

enum dump_opening { DUMP_FAILED, DUMP_CREATED, DUMP_WAS_OPEN };

/* A leased dump is deleted, and ends, once no recorder holds a shared flock() on it. */
enum dump_opening dump_open(bool leased);
/* Deletes it if it is leased. */
void dump_close(void);
bool dump_is_wanted(void);

uint64_t dump_now_ns(void);

void dump_record_begin(struct dump_record *record, enum dump_record_kind kind);
void dump_put(struct dump_record *record, const void *data, size_t size);
void dump_put_u32(struct dump_record *record, uint32_t value);
void dump_put_u64(struct dump_record *record, uint64_t value);
/* With its terminator. */
void dump_put_string(struct dump_record *record, const char *text);

/* Writes `details`, which it frees, and then the record that announces the code. */
void dump_code(const char *name, const void *code, size_t size, uint64_t time_ns,
               struct dump_record *details, size_t detail_count);
