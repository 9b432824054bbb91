/* A profile's stacks, frames and symbols under ids that are the same on every host. */
#pragma once

#include "convert/store/batch.h"
#include "format/profile.h"

struct code_rows;

/* `profile` has one recording. Both must outlive the result. */
struct code_rows *code_rows_new(const struct profile *profile, struct store_batch *batch);
void code_rows_free(struct code_rows *code);

/* The stack's id. Whatever it takes to read it on that day goes into the batch. */
uint64_t code_rows_stack(struct code_rows *code, uint32_t stack, uint32_t day);
