/* The profile's tables of images, files, functions, frames and stacks. */
#pragma once

#include "convert/assemble/assembly.h"
#include "convert/assemble/describe.h"

/* Names the assembly's locations. `request` needs no tree and no sample counts. */
void code_tables_fill(struct assembly *assembly, struct describe_request request);
