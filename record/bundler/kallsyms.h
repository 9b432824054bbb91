/* The kernel's functions by address, with sizes, from a file in the form of /proc/kallsyms. */
#pragma once

#include <stdio.h>

#include "format/support/hash.h"
#include "record/bundler/name_pool.h"

struct kallsyms_row {
    uint64_t address;
    uint32_t name_place;
    uint32_t size : 18;
    uint32_t module : 13; /* in `modules`; 0 for the kernel itself */
    uint32_t written : 1; /* for the table's user */
};

/* A zeroed table is empty. */
struct kallsyms {
    ARRAY(struct kallsyms_row) rows; /* by address; aliases have one address and one size */
    struct name_pool names;
    struct interner modules;
};

/* Replaces the table. `err->code` is EPERM if the file shows no addresses. */
bool kallsyms_read(struct kallsyms *table, FILE *file, struct error *err);
void kallsyms_free(struct kallsyms *table);

/* The index of the first row that ends after `address`. */
size_t kallsyms_first_after(const struct kallsyms *table, uint64_t address);
/* It lasts until the next call. */
const char *kallsyms_name(struct kallsyms *table, const struct kallsyms_row *row);
/* "" for the kernel itself. */
const char *kallsyms_module(const struct kallsyms *table, const struct kallsyms_row *row);
