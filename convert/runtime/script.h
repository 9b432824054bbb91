/* What the runtimes of scripts share. */
#pragma once

#include "convert/names/symbols/code_name.h"
#include "format/support/hash.h"

/*
 * Says where the function of `frame` is declared. Scripts of one name abound, such as index.js, so
 * its origin has the script's folder too. `texts` keeps the strings.
 */
void script_declare(struct source_frame *frame, struct bytes path, uint32_t line,
                    struct interner *texts);
