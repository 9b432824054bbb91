#include "record/runtime/session.h"

#include "format/interpreted/frames.h"
#include "format/support/text.h"

/* An interpreter that has run for this long and this many samples is past its start-up. */
#define PATIENCE_NS (300 * NS_PER_MS)
enum { PATIENCE_SAMPLES = 50, WATCHED_SLOTS = 256 };

/* An interpreter's code in a process that has yet to show a frame. */
struct watched {
    const struct known_runtime *runtime; /* NULL in a free slot */
    uint32_t pid, samples;
    uint64_t start, size, first_ns;
};

struct runtime_session {
    const struct console *console;
    struct frame_reader *reader;
    struct error failure; /* why there is no reader */
    runtime_rows launched, warned;
    string_array notes;
    struct watched watched[WATCHED_SLOTS]; /* by pid; a newer one takes the slot */
};

static void give_variables(struct runtime_session *session, struct command *command,
                           const string_array *words)
{
    struct runtime_launch launch = {words, session->reader != NULL};

    for (const struct known_runtime *const *row = known_runtimes; *row; row++) {
        string_array variables = {0};

        if ((*row)->add_variables)
            (*row)->add_variables(&launch, &variables);
        array_each (variable, &variables)
            command_set_variable(command, *variable);
        if (variables.count &&
            !((*row)->own_option && runtime_launch_mentions(&launch, (*row)->own_option)))
            session->launched |= runtime_row_of(*row);
        string_array_free(&variables);
    }
}

struct runtime_session *runtime_session_open(struct target *target, const string_array *words,
                                             const struct console *console)
{
    struct runtime_session *session = NEW(struct runtime_session);

    session->console = console;
    session->reader = frame_reader_load(&session->failure);
    if (target->kind == TARGET_COMMAND)
        give_variables(session, &target->command, words);
    return session;
}

void runtime_session_free(struct runtime_session *session)
{
    if (!session)
        return;
    frame_reader_free(session->reader);
    string_array_free(&session->notes);
    free(session);
}

void runtime_session_attach(struct runtime_session *session, const struct sampler *sampler,
                            struct pump *pump)
{
    if (!session || !session->reader ||
        frame_reader_attach(session->reader, sampler, pump, &session->failure))
        return;
    frame_reader_free(session->reader);
    session->reader = NULL;
}

runtime_rows runtime_session_launched(const struct runtime_session *session)
{
    return session ? session->launched : 0;
}

uint64_t runtime_session_read_lost(const struct runtime_session *session)
{
    return session && session->reader ? frame_reader_read_lost(session->reader) : 0;
}

static void warn_once(struct runtime_session *session, const struct known_runtime *runtime,
                      uint32_t pid)
{
    runtime_rows row = runtime_row_of(runtime);

    if (session->warned & row)
        return;
    session->warned |= row;

    char *note = string_printf(
        "cannot read the %s of process %u: %s%s. Native stacks stay whole. %s%s.",
        runtime->its_code, pid, session->reader ? "its build is not one of " : "",
        session->reader ? runtime->known_builds : session->failure.cause, runtime->how_to_start,
        session->launched & row ? ", as " REC_NAME " has done for this command" : "");

    console_warn(session->console, "%s", note);
    array_push(&session->notes, note);
}

void runtime_session_see_mapping(struct runtime_session *session, uint32_t pid,
                                 const struct tape_mapping *mapping)
{
    if (!session)
        return;

    const char *name = path_base_name(mapping->path);
    const struct known_runtime *runtime = known_runtime_mapping(name);
    struct watched *slot = &session->watched[pid % WATCHED_SLOTS];

    if (!runtime || !runtime->knows_build)
        return;
    if (!session->reader || !runtime->knows_build(name))
        warn_once(session, runtime, pid);
    /* Where the interpreter is a library, the program beside it is small. */
    else if (slot->pid != pid || slot->size < mapping->size)
        *slot = (struct watched){runtime, pid, .start = mapping->start, .size = mapping->size};
}

void runtime_session_see_sample(struct runtime_session *session, const struct kernel_record *record,
                                const struct kernel_sample *sample)
{
    const struct record_origin *origin = &sample->origin;
    struct watched *slot = session ? &session->watched[origin->pid % WATCHED_SLOTS] : NULL;

    if (!slot || !slot->runtime || slot->pid != origin->pid)
        return;
    if (record->misc & SAMPLE_HAS_FRAMES) {
        slot->runtime = NULL;
    } else if (sample->ip - slot->start < slot->size && !sample->raw.size) {
        slot->first_ns = slot->first_ns ?: origin->time_ns;
        if (++slot->samples >= PATIENCE_SAMPLES && origin->time_ns > slot->first_ns + PATIENCE_NS)
            warn_once(session, slot->runtime, slot->pid);
    }
}

bool runtime_session_take_notes(struct runtime_session *session, string_array *notes)
{
    if (!session || !session->notes.count)
        return false;
    array_each (note, &session->notes)
        array_push(notes, *note);
    session->notes.count = 0;
    return true;
}
