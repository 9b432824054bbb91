/* conv --store: loading tapes into ClickHouse, so that each sample counts exactly once. */
#pragma once

#include "convert/conversion.h"
#include "convert/store/tables.h"

/*
 * `operands` are files, and folders that stand for their closed tapes. A file that cannot be loaded
 * is an error, once the others are done. No file is ever changed.
 */
bool store_load(const struct store_options *options, const string_array *operands,
                const struct conversion_options *conversion, const struct console *console,
                struct error *err);
