/* How frames of Go functions are left, from the frame sizes in the program's own table. */
#pragma once

#include "convert/runtime/interface/runtime.h"

bool go_leave_frame(const struct runtime_frame *frame, const struct machine *machine,
                    struct rule_draft *rule);
