/* A store's stacks, frames and symbols, as the tables of a profile. */
#pragma once

#include "report/store/scope.h"

/* Adds the stacks that `ids` names, each once, and sets their `rows`, by id. */
bool store_read_stacks(const struct scope *scope, const u64_array *ids, struct id_map *rows,
                       struct error *err);
