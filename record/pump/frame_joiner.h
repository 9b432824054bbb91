/*
 * An interpreter's frames reach a ring just before their sample. This joins the two, so that they
 * are kept, lost and counted as one, and writes what describes their code into the side-band.
 */
#pragma once

#include "record/pump/code_descriptions.h"
#include "record/pump/hooks.h"

/* The frames of one ring that wait for their sample. A zeroed one is empty. */
struct waiting_frames {
    u64_array words; /* as they end a sample */
    uint32_t tid;
};

/* Takes a message of the BPF program. False if the output has no room for it. */
bool frames_take_message(struct waiting_frames *waiting, struct code_descriptions *code,
                         const struct pump_hooks *hooks, const struct kernel_record *record,
                         const struct record_origin *origin);

/* Writes the descriptions that the segment lacks. False if the output has no room for them. */
bool frames_describe(const struct waiting_frames *waiting, struct code_descriptions *code,
                     const struct pump_hooks *hooks, const struct record_origin *origin);

/* The bytes that they add. Shortens the stack copy if the record would be too large with them. */
size_t frames_make_room(const struct waiting_frames *waiting, const struct kernel_record *record,
                        struct kernel_sample *sample);
/* `copy` is the sample in `room`. */
void frames_append(const struct waiting_frames *waiting, struct kernel_record *copy, uint8_t *room);
