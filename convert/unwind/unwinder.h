/* An unwinder's cache of rules, which both walks use. */
#pragma once

#include "convert/unwind/known_code.h"
#include "format/support/hash.h"

struct unwinder {
    struct unwind_tables *tables;
    ARRAY(struct frame_rule) rules; /* by memo, less one */
    struct interner rule_numbers, rows;
    struct id_map memos; /* by image and address; it outlasts the finder's cache of sites */
    struct id_map roles; /* the same for unwinder_code_role() */
};

/* Fills in `site->memo`. `machine` is that of generated code. */
void unwinder_learn(struct unwinder *unwinder, const struct machine *machine,
                    struct code_site *site);

/* Good until the next call. */
static inline const struct frame_rule *
unwinder_rule(struct unwinder *unwinder, const struct machine *machine, struct code_site *site)
{
    if (__builtin_expect(!site->memo, 0))
        unwinder_learn(unwinder, machine, site);
    return &unwinder->rules.items[site->memo - 1];
}

static inline const struct cfi_row *unwinder_row(const struct unwinder *unwinder, uint32_t row)
{
    return (const struct cfi_row *)unwinder->rows.entries.items[row - 1].data;
}

/* code_role_at(), cached. */
enum code_role unwinder_code_role(struct unwinder *unwinder, const struct code_site *site);

/*
 * For a leaf of LINK_PRESUMED: whether the word that would be its return address, if it had no
 * frame, could be one. Its frame pointer might then lead past its caller.
 */
bool unwinder_leaf_may_lack_frame(const struct code_site *leaf, uint64_t return_address,
                                  struct code_finder *finder);
