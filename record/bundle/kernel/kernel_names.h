/*
 * The kernel's symbols near sampled addresses, written as the addresses turn up. All of them would
 * take ten times the room of a short recording.
 */
#pragma once

#include "format/kernel_record.h"
#include "record/bundle/outbox.h"

struct kernel_names;

struct kernel_names *kernel_names_new(struct outbox *outbox, const struct console *console);
void kernel_names_free(struct kernel_names *names);

/* From any thread. */
void kernel_names_see(struct kernel_names *names, const struct kernel_sample *sample);

/* Code that came after the table was read waits up to 30 s for a new reading, unless `completely`.
 */
void kernel_names_write(struct kernel_names *names, bool completely);
