/* The rule for generated code: from its unwind record, or from what is known of its runtime. */
#pragma once

#include "convert/unwind/rule.h"
#include "convert/unwind/unwind.h"

/* `machine` is NULL if it is not supported. */
void rule_draft_for_generated(struct rule_draft *draft, const struct machine *machine,
                              const struct code_site *site);
