/*
 * make-profile OUTPUT: writes the profile that standard input describes, in lines of words. In a
 * word, %XX is any byte. Threads and stacks are numbered from 1, in the order of their lines.
 *
 *     recording HOST COMMAND LENGTH_NS HZ LOST_SAMPLES
 *     thread PID PROCESS TID NAME
 *     exec PID
 *     stack CALLER IMAGE FUNCTION LINE [INLINED_FUNCTION LINE]...
 *     sample TIME_NS WEIGHT_NS STATE THREAD STACK
 *     woken WAKER_TYPE WAKER_THREAD WAKER_STACK [FLAGS [LENGTH_NS]]
 *     role IMAGE ROLE
 *
 * A STATE is an enum sample_state, and all but 0 make the sample a wait. A LINE of 0 is unknown.
 * `woken` describes the wait above it, as format/wait.h does. `role` gives an enum function_role to
 * the functions that the image has so far.
 */
#include <elf.h>
#include <linux/perf_event.h>

#include "format/support/console.h"
#include "format/support/hash.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "format/wait.h"
#include "tests/tools/write_profile.h"

enum { CLOCK_ROW = 1, WAITS_ROW, FUNCTION_BYTES = 0x1000 };

struct maker {
    struct profile profile;
    struct interner image_names, function_names;
    struct id_map processes, lifetimes, frames;
    struct sample_block samples;
    char *rest; /* of the line */
};

static char *next_word(struct maker *maker)
{
    char *word = maker->rest ? strsep(&maker->rest, " ") : "", *to = word;

    for (const char *from = word; *from; to++) {
        bool escaped = from[0] == '%' && from[1] && from[2];

        *to = (char)(escaped ? strtol((char[]){from[1], from[2], 0}, NULL, 16) : *from);
        from += escaped ? 3 : 1;
    }
    if (*to)
        *to = 0;
    return word;
}

static uint64_t next_number(struct maker *maker)
{
    return strtoull(next_word(maker), NULL, 10);
}

static void add_recording(struct maker *maker)
{
    struct profile_recording *recording = array_add(&maker->profile.recordings);

    recording->header.host = string_copy(next_word(maker));
    recording->id = hash_bytes(string_bytes(recording->header.host));
    recording->header.target = string_copy(next_word(maker));
    recording->header.call_graph = CALL_GRAPH_DWARF;
    recording->end_ns = next_number(maker);
    array_push(&recording->header.events,
               (struct tape_event){string_copy("cpu-clock"), .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .frequency_hz = next_number(maker)});
    recording->health.samples_lost = next_number(maker);
    recording->health.complete = true;
}

static void add_thread(struct maker *maker)
{
    struct profile *profile = &maker->profile;
    uint32_t pid = (uint32_t)next_number(maker);
    const char *process = next_word(maker);
    uint32_t tid = (uint32_t)next_number(maker);

    if (!id_map_get(&maker->processes, pid, 0)) {
        id_map_set(&maker->processes, pid, 0, (uint32_t)profile->processes.count);
        array_push(&profile->processes,
                   (struct profile_process){1, pid, .name = string_copy(process)});
    }
    if (!id_map_get(&maker->lifetimes, tid, 0))
        id_map_set(&maker->lifetimes, tid, 0, (uint32_t)profile->threads.count);
    array_push(&profile->threads,
               (struct profile_thread){id_map_get(&maker->processes, pid, 0), tid,
                                       id_map_get(&maker->lifetimes, tid, 0),
                                       string_copy(next_word(maker))});
}

/* The pid's later threads belong to another program. */
static void add_exec(struct maker *maker)
{
    id_map_remove(&maker->processes, next_number(maker), 0);
}

static uint32_t image_row(struct maker *maker, const char *name)
{
    uint32_t row = interner_add(&maker->image_names, string_bytes(name));
    enum image_kind user_kind = ends_with(name, "[jit]") ? IMAGE_JIT : IMAGE_NATIVE;

    if (row < maker->profile.images.count)
        return row;
    array_push(&maker->profile.images,
               (struct profile_image){string_copy(name), string_printf("/opt/%s", name),
                                      build_id_from(string_bytes("0123456789abcdefghij")),
                                      same_string(name, "[kernel]") ? IMAGE_KERNEL : user_kind,
                                      EM_X86_64});
    /* Each image has one source file, of the same row. */
    array_push(&maker->profile.files, (struct profile_file){string_printf("src/%s.c", name)});
    array_last(&maker->profile.images)->build_id.data[0] = (uint8_t)row;
    return row;
}

static uint32_t frame_row(struct maker *maker, uint32_t image, uint32_t inlined_into)
{
    struct profile *profile = &maker->profile;
    const char *name = next_word(maker);
    uint32_t line = (uint32_t)next_number(maker), file = line ? image : 0;
    char *key = string_printf("%u %d %s", image, inlined_into != 0, name);
    uint32_t function = interner_add(&maker->function_names, string_bytes(key));
    uint64_t start = inlined_into ? 0 : (uint64_t)function * FUNCTION_BYTES;
    uint64_t place = (uint64_t)function << 32 | line;

    free(key);
    if (function == profile->functions.count)
        array_push(&profile->functions,
                   (struct profile_function){string_copy(name), .image = image, .file = file,
                                             .line = line, .address = start,
                                             .size = start ? FUNCTION_BYTES : 0});
    if (!id_map_get(&maker->frames, place, inlined_into)) {
        uint64_t address = start ? start + line : profile->frames.items[inlined_into].address;

        id_map_set(&maker->frames, place, inlined_into, (uint32_t)profile->frames.count);
        array_push(&profile->frames,
                   (struct profile_frame){function, address, file, line, inlined_into});
    }
    return id_map_get(&maker->frames, place, inlined_into);
}

static void add_stack(struct maker *maker)
{
    struct profile_stack stack = {.caller = (uint32_t)next_number(maker)};
    uint32_t image = image_row(maker, next_word(maker));

    while (maker->rest)
        stack.frame = frame_row(maker, image, stack.frame);
    array_push(&maker->profile.stacks, stack);
}

static void add_sample(struct maker *maker)
{
    static const enum sample_column order[] = {COLUMN_TIME, COLUMN_WEIGHT, COLUMN_STATE,
                                               COLUMN_THREAD, COLUMN_STACK};
    uint64_t values[COLUMN_END] = {0};

    for (size_t i = 0; i < COUNT_OF(order); i++)
        values[order[i]] = next_number(maker);
    values[COLUMN_EVENT] = values[COLUMN_STATE] == STATE_RUNNING ? CLOCK_ROW : WAITS_ROW;
    values[COLUMN_CPU] = values[COLUMN_THREAD] % 4;
    sample_block_add(&maker->samples, values);
    maker->profile.sample_count++;
    array_last(&maker->profile.recordings)->health.samples++;
}

static void add_waker(struct maker *maker)
{
    static const enum wait_field order[] = {WAIT_FIELD_WAKER, WAIT_FIELD_WAKER_THREAD,
                                            WAIT_FIELD_WAKER_STACK, WAIT_FIELD_FLAGS,
                                            WAIT_FIELD_LENGTH};
    sample_field_list *fields = &maker->profile.events.items[WAITS_ROW].fields;

    while (fields->count < WAIT_FIELD_END) {
        struct sample_field field = wait_fields().items[fields->count];

        field.name = string_copy(field.name);
        array_push(fields, field);
    }
    for (size_t i = 0; i < COUNT_OF(order); i++)
        sample_block_set_field(&maker->samples, order[i], next_number(maker));
}

static void add_role(struct maker *maker)
{
    uint32_t image = image_row(maker, next_word(maker));
    enum function_role role = (enum function_role)next_number(maker);

    array_each (function, &maker->profile.functions)
        if (function->image == image)
            function->role = role;
}

static bool add_line(struct maker *maker, struct error *err)
{
    static const struct {
        const char *word;
        void (*add)(struct maker *maker);
    } kinds[] = {{"sample", add_sample},      {"stack", add_stack}, {"thread", add_thread},
                 {"exec", add_exec},          {"woken", add_waker}, {"role", add_role},
                 {"recording", add_recording}};
    const char *word = next_word(maker);

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (same_string(word, kinds[i].word)) {
            kinds[i].add(maker);
            return true;
        }
    }
    return fail(err, "a line starts with '%s'", word);
}

static bool read_description(struct maker *maker, struct error *err)
{
    char *line = NULL;
    size_t capacity = 0;
    bool ok = true;

    maker->profile.realtime_ns = 1700000000 * NS_PER_S;
    array_push(&maker->profile.events,
               (struct profile_event){string_copy("cpu-clock"), true, false});
    array_push(&maker->profile.events, (struct profile_event){string_copy("off-cpu"), true, true});
    while (ok && getline(&line, &capacity, stdin) > 0) {
        line[strcspn(line, "\n")] = 0;
        maker->rest = line;
        ok = add_line(maker, err);
    }
    free(line);
    return ok;
}

int main(int argc, char **argv)
{
    struct error err = {0};
    struct maker maker = {0};

    profile_init(&maker.profile);

    bool ok = read_description(&maker, &err) &&
              write_whole_profile(argc > 1 ? argv[1] : "data.profile", &maker.profile,
                                  &maker.samples, SAMPLE_BLOCK_MAX, &err);

    profile_free(&maker.profile);
    interner_free(&maker.image_names);
    interner_free(&maker.function_names);
    id_map_free(&maker.processes);
    id_map_free(&maker.lifetimes);
    id_map_free(&maker.frames);
    sample_block_free(&maker.samples);
    return ok ? 0 : console_fail(&(struct console){"make-profile"}, &err);
}
