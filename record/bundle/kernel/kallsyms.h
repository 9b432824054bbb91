/* The kernel's functions by address, with sizes, from a file in the form of /proc/kallsyms. */
#pragma once

#include "format/support/hash.h"

struct kallsyms_row {
    uint64_t address;
    uint32_t size;
    uint32_t name_offset;
    uint16_t module; /* in `modules`; 0 for the kernel itself */
    bool written;    /* for the table's user */
};

/* A zeroed table is empty. */
struct kallsyms {
    ARRAY(struct kallsyms_row) rows; /* by address; aliases have one address and one size */
    struct buffer names;
    struct interner modules;
};

/* Replaces the table. `err->code` is EPERM if the file shows no addresses. */
bool kallsyms_read(struct kallsyms *table, const char *path, struct error *err);
void kallsyms_free(struct kallsyms *table);

/* The index of the first row that ends after `address`. */
size_t kallsyms_first_after(const struct kallsyms *table, uint64_t address);
const char *kallsyms_name(const struct kallsyms *table, const struct kallsyms_row *row);
/* "" for the kernel itself. */
const char *kallsyms_module(const struct kallsyms *table, const struct kallsyms_row *row);
