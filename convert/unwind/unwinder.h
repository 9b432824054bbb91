/* An unwinder's cache of rules, which both walks use. */
#pragma once

#include "convert/cache/memo.h"
#include "convert/unwind/known_code.h"
#include "format/support/hash.h"

struct learned_rules {
    struct memo *memo;
    struct memo_draft draft;
};

struct unwinder {
    struct unwind_tables *tables;
    ARRAY(struct learned_rules) learned;
    struct id_map learned_by_image; /* to an index, plus 1 */
    ARRAY(struct frame_rule) rules; /* by memo, less one */
    struct id_map memo_by_rule;
    struct interner rows;
    /* By location, and 0 until they are first needed. They outlast the finder's cache of sites. */
    u32_array memos, row_numbers, roles;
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

/* For a site whose step is neither STEP_FRAME_POINTER nor STEP_END. Few walks need it. */
const struct cfi_row *unwinder_row(struct unwinder *unwinder, const struct machine *machine,
                                   const struct code_site *site);

/* code_role_at(), cached. */
enum code_role unwinder_code_role(struct unwinder *unwinder, const struct code_site *site);

/*
 * libc's first frames often lack both a rule and a frame pointer, and nothing of interest lies
 * above them. Takes the addresses of a walk's last frame and of that frame's callee, or 0 if it has
 * none.
 */
bool unwinder_reached_start(struct unwinder *unwinder, struct code_finder *finder, uint64_t last,
                            uint64_t callee);

/*
 * For a leaf of LINK_PRESUMED: whether the word that would be its return address, if it had no
 * frame, could be one. Its frame pointer might then lead past its caller.
 */
bool unwinder_leaf_may_lack_frame(const struct code_site *leaf, uint64_t return_address,
                                  struct code_finder *finder);
