/* conv --check */
#pragma once

#include "convert/inputs.h"

/* Reads every sample too, and prints a line for each recording. Fails unless all are whole. */
bool check_inputs(const struct inputs *inputs, struct error *err);
