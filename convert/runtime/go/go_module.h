/* Where a Go program keeps its table of functions, and what else it takes to read that. */
#pragma once

#include "convert/names/search/image_files.h"

enum { GO_MODULE_WORDS = 48 };

/* Each part is 0 or empty if the files do not have it. */
struct go_module {
    struct image_files *files;
    struct elf_file *holder; /* of the table */
    struct bytes table;
    uint64_t words[GO_MODULE_WORDS]; /* the start of the runtime's moduledata, relocated */
    uint64_t text_symbol, text_section, entry_point;
};

/* False if the image has no Go code. */
bool go_module_find(struct go_module *module, struct image_files *files);
