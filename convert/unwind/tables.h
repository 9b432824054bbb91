/* The tables behind `struct unwind_tables`. Any thread may call these; the first call reads. */
#pragma once

#include "convert/cache/memo.h"
#include "convert/unwind/cfi/table.h"
#include "convert/unwind/unwind.h"

enum cfi_section { SECTION_EH_FRAME, SECTION_DEBUG_FRAME, SECTION_END };

/* Never NULL: an image that lacks the section has an empty table. */
const struct cfi_table *unwind_tables_get(struct unwind_tables *tables, struct image *image,
                                          enum cfi_section section);

/* The rules that earlier runs derived for the image. Its items are `struct frame_rule`. */
struct memo *unwind_tables_rules(struct unwind_tables *tables, struct image *image);
