/* The profile's tables of images, files, functions, frames and stacks. */
#pragma once

#include "convert/assemble/assembly.h"
#include "convert/assemble/describe.h"

/* Names the assembly's locations. `request` needs no tree and no sample counts. */
void code_tables_fill(struct assembly *assembly, struct describe_request request);
/* The functions only borrow their code from the images. Call it before the profile is freed. */
void code_tables_return_code(struct profile *profile);
