/*
 * The agent's jitdump, /tmp/jit-PID.dump. The agent runs inside a JVM, which no failure here may
 * end; so it links nothing of format/, and gives up quietly. Any thread may call these.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/jitdump.h"

enum dump_opening { DUMP_FAILED, DUMP_CREATED, DUMP_WAS_OPEN };

/* A leased dump is deleted, and ends, once no recorder holds a shared flock() on it. */
enum dump_opening dump_open(bool leased);
/* Deletes it if it is leased. */
void dump_close(void);
bool dump_is_open(void);
/* Closes it if its lease has run out. */
void dump_check_lease(void);

uint64_t dump_now_ns(void);

/* Has the recorder's mask keep pointers to `address` from now on. See format/mask.h. */
void dump_hand_to_mask(uintptr_t address);

/* Records that are written together. A zeroed struct is empty. */
struct records {
    uint8_t *data;
    size_t size, capacity;
    size_t last_start;
    bool failed; /* for lack of memory */
};

void records_begin(struct records *records, enum jitdump_record_kind kind, uint64_t time_ns);
void records_put(struct records *records, const void *data, size_t size);
void records_put_u32(struct records *records, uint32_t value);
void records_put_u64(struct records *records, uint64_t value);
void records_put_varint(struct records *records, uint64_t value);
/* Its sign goes in the lowest bit. */
void records_put_difference(struct records *records, int64_t value);
void records_put_text(struct records *records, const char *text);
/* With its terminator. */
void records_put_string(struct records *records, const char *text);
/* A whole record that announces code. */
void records_put_load(struct records *records, const char *name, const void *code, size_t size,
                      uint64_t time_ns);

/* Appends them to the dump, and frees them. */
bool dump_write(struct records *records);
