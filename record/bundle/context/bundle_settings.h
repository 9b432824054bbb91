/* What goes into the bundle, and what may be done to runtimes to get it. */
#pragma once

#include "record/runtime/interface/runtime.h"

struct bundle_settings {
    enum bundle_level level;
    bool all_runtimes; /* --runtimes */
    bool jvm;          /* JVMs, at least */
    bool target_is_command;
    runtime_rows launched; /* those whose files that command writes only for rec's sake */
};
