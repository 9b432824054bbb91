/*
 * Shows the samples to the index of generated code, which learns from them how late a runtime is.
 */
#pragma once

#include "convert/resolve/indexed_recording.h"

/* Reads no sample unless the names of generated code depend on it. */
void jit_delay_measure(const struct indexed_recording *indexed, size_t jobs);
