/* The rule for any site: from the tables, or else from what is known of that kind of code. */
#pragma once

#include "convert/unwind/rule.h"
#include "convert/unwind/unwind.h"

/* `machine` is that of generated code; an image has its own. */
void rule_draft_for_site(struct rule_draft *draft, struct unwind_tables *tables,
                         const struct machine *machine, const struct code_site *site);

/* For the code that a signal handler returns to. `machine` knows what the kernel saves. */
void rule_draft_signal_return(struct rule_draft *draft, const struct machine *machine);

enum code_role {
    ROLE_OTHER = 1,
    ROLE_MAIN,
    ROLE_MAKES_FRAME,  /* its first instructions set up a frame pointer */
    ROLE_THREAD_START, /* above it lie only the few instructions that the kernel entered */
};

enum code_role code_role_at(struct unwind_tables *tables, struct image *image, uint64_t address);
