/*
 * One ELF file on its way into the bundle: first told from all others, and then copied in chunks.
 */
#pragma once

#include "record/bundler/protocol.h"

struct elf_copy;

/* Takes `*fd`, and sets it to -1, unless it fails. */
struct elf_copy *elf_copy_open(int *fd, const struct bundler_request *request, struct error *err);
void elf_copy_free(struct elf_copy *copy);

/* Each does a little, and sets `reply->more` if it is not done. The reply borrows from `copy`. */
bool elf_copy_identify(struct elf_copy *copy, struct bundler_reply *reply, struct error *err);
bool elf_copy_next_chunk(struct elf_copy *copy, const struct bundler_request *request,
                         struct bundler_reply *reply, struct buffer *payload, struct error *err);
