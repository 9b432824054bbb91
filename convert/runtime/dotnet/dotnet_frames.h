/* How the frame of a method that .NET's compiler made is left, judging by its instructions. */
#pragma once

#include "convert/jit/code.h"

bool dotnet_leave_frame(const struct runtime_frame *frame, const struct machine *machine,
                        struct rule_draft *rule);
