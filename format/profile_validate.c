/* The checks after which a profile's references may be followed blindly. */
#include "format/profile.h"

#define in_table(row, table) ((row) < (table).count)
#define is_row(row, table) ((row) != 0 && in_table(row, table))

/* `holds` is an expression in `row` and `index`. Row 0 is left to check_blank_rows(). */
#define CHECK_ROWS(table, holds)                                                                   \
    for (size_t index = 1; index < profile->table.count; index++) {                                \
        __auto_type row = &profile->table.items[index];                                            \
        if (!(holds))                                                                              \
            return fail(err, "row %zu of its " #table " is not valid", index);                     \
    }

static bool check_blank_rows(const struct profile *profile, struct error *err)
{
    struct profile first_rows = *profile, blank = {0};
    struct buffer found = {0}, expected = {0};
    size_t *counts[] = {
        &first_rows.recordings.count, &first_rows.events.count,    &first_rows.images.count,
        &first_rows.files.count,      &first_rows.functions.count, &first_rows.frames.count,
        &first_rows.stacks.count,     &first_rows.cgroups.count,   &first_rows.processes.count,
        &first_rows.threads.count,
    };

    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] = MIN(*counts[i], 1);
    first_rows.realtime_ns = first_rows.sample_count = first_rows.texts.count = 0;
    profile_init(&blank);
    wire_encode(&profile_schema, &first_rows, &found);
    wire_encode(&profile_schema, &blank, &expected);

    bool ok = bytes_equal(buffer_bytes(&found), buffer_bytes(&expected));

    profile_free(&blank);
    buffer_free(&found);
    buffer_free(&expected);
    return ok || fail(err, "one of its tables does not start with a blank row");
}

static bool has_valid_code_lines(const struct profile *profile,
                                 const struct profile_function *function)
{
    const u32_array *runs = &function->code_lines;

    for (size_t i = CODE_RUN_FILE; i < runs->count; i += CODE_RUN_NUMBERS)
        if (!in_table(runs->items[i], profile->files))
            return false;
    return runs->count % CODE_RUN_NUMBERS == 0;
}

static bool check_references(const struct profile *profile, struct error *err)
{
    CHECK_ROWS(recordings,
               row->header.target_kind <= TARGET_CGROUP && row->header.method <= ATTACH_INHERIT &&
                   row->header.call_graph <= CALL_GRAPH_AUTO && row->start_ns <= row->end_ns)
    CHECK_ROWS(events, row->fields.count <= SAMPLE_MAX_FIELDS)
    CHECK_ROWS(images, row->kind <= IMAGE_MARKER)
    CHECK_ROWS(functions, is_row(row->image, profile->images) && row->unnamed < UNNAMED_END &&
                              in_table(row->file, profile->files) &&
                              has_valid_code_lines(profile, row))
    CHECK_ROWS(frames, is_row(row->function, profile->functions) &&
                           in_table(row->file, profile->files) && row->inlined_into < index)
    CHECK_ROWS(stacks, is_row(row->frame, profile->frames) && row->caller < index)
    CHECK_ROWS(processes, is_row(row->recording, profile->recordings))
    CHECK_ROWS(threads,
               is_row(row->process, profile->processes) && in_table(row->cgroup, profile->cgroups))
    return true;
}

static bool check_depths(const struct profile *profile, struct error *err)
{
    uint32_t *inlined = memory_zeroed(profile->frames.count, sizeof *inlined);
    uint32_t *depths = memory_zeroed(profile->stacks.count, sizeof *depths);
    bool ok = true;

    for (size_t i = 1; ok && i < profile->frames.count; i++) {
        inlined[i] = inlined[profile->frames.items[i].inlined_into] + 1;
        ok = inlined[i] <= PROFILE_MAX_INLINE_DEPTH ||
             fail(err, "it has a chain of more than %d inlined calls", PROFILE_MAX_INLINE_DEPTH);
    }
    for (size_t i = 1; ok && i < profile->stacks.count; i++) {
        depths[i] = depths[profile->stacks.items[i].caller] + 1;
        ok = depths[i] <= PROFILE_MAX_STACK_DEPTH ||
             fail(err, "it has a stack of more than %d frames", PROFILE_MAX_STACK_DEPTH);
    }
    free(inlined);
    free(depths);
    return ok;
}

bool profile_validate(const struct profile *profile, struct error *err)
{
    return check_blank_rows(profile, err) && check_references(profile, err) &&
           check_depths(profile, err);
}
