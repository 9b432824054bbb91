/*
 * What --runtimes does outside the bundle: it has the frames of interpreters read, gives a command
 * its variables, and says so if an interpreter turns up whose frames are not read. It never fails a
 * recording. All of these accept NULL, which is the session of a recording without that option.
 */
#pragma once

#include "format/support/console.h"
#include "record/runtime/frame_reader.h"
#include "record/runtime/interface/runtime.h"

struct runtime_session;

/* Call it while the target's command is held. `words` are that command's. */
struct runtime_session *runtime_session_open(struct target *target, const string_array *words,
                                             const struct console *console);
void runtime_session_free(struct runtime_session *session);

/* Call it before sampler_connect() for samples, each time. */
void runtime_session_attach(struct runtime_session *session, const struct sampler *sampler,
                            struct pump *pump);

/* The runtimes that the command was given variables for. */
runtime_rows runtime_session_launched(const struct runtime_session *session);
/* See frame_reader_read_lost(). */
uint64_t runtime_session_read_lost(const struct runtime_session *session);

/* For the target only. */
void runtime_session_see_mapping(struct runtime_session *session, uint32_t pid,
                                 const struct tape_mapping *mapping);
void runtime_session_see_sample(struct runtime_session *session, const struct kernel_record *record,
                                const struct kernel_sample *sample);
/* Moves what the user has been told since the last call to `notes`. False if that is nothing. */
bool runtime_session_take_notes(struct runtime_session *session, string_array *notes);
