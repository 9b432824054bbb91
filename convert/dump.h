/* conv --dump: a file's chunks and records as text, in the order of the file. */
#pragma once

#include "convert/inputs.h"

bool dump_inputs(const struct inputs *inputs, struct error *err);
