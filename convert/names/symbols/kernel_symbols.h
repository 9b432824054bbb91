/* The functions of a running kernel and its modules, by run-time address. */
#pragma once

#include "convert/bundle/bundle.h"
#include "convert/names/symbols/symbol_table.h"
#include "format/support/hash.h"

/* A zeroed one is empty. Add to it once. */
struct kernel_symbols {
    struct symbol_table functions;
    struct symbol_table modules; /* "[MODULE]", for each function in one */
    struct interner module_names;
    struct buffer text;
};

/* The bundle outlives the symbols. */
void kernel_symbols_add_bundle(struct kernel_symbols *symbols, const struct bundle *bundle);

enum kallsyms_kinship {
    KALLSYMS_SAME_BOOT,
    KALLSYMS_SAME_BUILD,   /* the kernel's own symbols are moved to match the anchor */
    KALLSYMS_SAME_RELEASE, /* it is used only if the anchor matches as it is */
};

/* How a kallsyms file relates to the recorded kernel. */
struct kallsyms_fit {
    const char *anchor;      /* a symbol, such as "_text" */
    uint64_t anchor_address; /* in the recording, or 0 if that is unknown */
    enum kallsyms_kinship kinship;
};

/* Takes over `text`, which is in the form of /proc/kallsyms. Hidden addresses give no symbols. */
void kernel_symbols_add_kallsyms(struct kernel_symbols *symbols, struct buffer *text,
                                 const struct kallsyms_fit *fit);

/* Leaves it empty. */
void kernel_symbols_free(struct kernel_symbols *symbols);
