/* The build id in a run of ELF notes, be they a file's or the running kernel's. */
#pragma once

#include "format/build_id.h"

/* `alignment` is that of the notes' section or segment. The id is empty if they hold none. */
struct build_id build_id_in_notes(struct bytes notes, uint64_t alignment);

struct build_id running_kernel_build_id(void);
