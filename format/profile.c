#include "format/profile.h"

/* Field numbers are the format: add to them, and never change one. */

#define WIRE_STRUCT struct profile_health
static const struct wire_field health_fields[] = {
    WIRE_FIELD(1, BOOL, complete),
    WIRE_FIELD(2, U64, samples),
    WIRE_FIELD(3, U64, samples_filtered),
    WIRE_FIELD(4, U64, samples_lost),
    WIRE_FIELD(5, U64, samples_lost_output),
    WIRE_FIELD(6, U64, samples_damaged),
    WIRE_FIELD(7, BOOL, lost_is_upper_bound),
    WIRE_FIELD(8, U64, duplicates),
    WIRE_FIELD(9, U64, samples_unpaired),
    WIRE_FIELD(10, U64, side_band_lost),
    WIRE_FIELD(11, BOOL, descendants_in_doubt),
    WIRE_NESTED(12, MESSAGES, doubts, tape_gap_schema),
    WIRE_FIELD(13, U64, throttles),
    WIRE_FIELD(14, U64, throttled_ns),
    WIRE_FIELD(15, U64, chunks_missing),
    WIRE_FIELD(16, U64, damaged_bytes),
    WIRE_FIELD(17, BOOL, unfinished),
    WIRE_FIELD(18, STRING, stop_reason),
    WIRE_FIELD(19, U64, sampled_ns),
    WIRE_FIELD(20, U64, charged_ns),
    WIRE_FIELD(21, U64, idle_samples),
    WIRE_FIELD(22, U64S, cuts),
    WIRE_FIELD(23, U32, command_status),
    WIRE_FIELD(24, U64, files_missing),
    WIRE_NESTED(30, MESSAGES, gaps, tape_gap_schema),
};
const struct wire_schema profile_health_schema = WIRE_SCHEMA(health_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile_recording
static const struct wire_field recording_fields[] = {
    WIRE_FIELD(1, U64, id),
    WIRE_FIELD(2, STRING, source),
    WIRE_NESTED(3, MESSAGE, header, tape_header_schema),
    WIRE_FIELD(4, U64, start_ns),
    WIRE_FIELD(5, U64, end_ns),
    WIRE_NESTED(6, MESSAGE, health, profile_health_schema),
};
static const struct wire_schema recording_schema = WIRE_SCHEMA(recording_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile_event
static const struct wire_field event_fields[] = {
    WIRE_FIELD(1, STRING, name),  WIRE_FIELD(2, BOOL, counts_time),
    WIRE_FIELD(3, BOOL, off_cpu), WIRE_NESTED(4, MESSAGES, fields, sample_field_schema),
    WIRE_FIELD(5, U64S, cuts),    WIRE_FIELD(6, STRING, weight_field),
};
const struct wire_schema profile_event_schema = WIRE_SCHEMA(event_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile_image
static const struct wire_field image_fields[] = {
    WIRE_FIELD(1, STRING, name),        WIRE_FIELD(2, STRING, path),
    WIRE_FIELD(3, BUILD_ID, build_id),  WIRE_FIELD(4, U32, kind),
    WIRE_FIELD(5, U32, machine),        WIRE_FIELD(6, STRING, advice),
    WIRE_FIELD(7, STRING, line_advice), WIRE_FIELD(8, STRING, stack_advice),
};
static const struct wire_schema image_schema = WIRE_SCHEMA(image_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile_file
static const struct wire_field file_fields[] = {
    WIRE_FIELD(1, STRING, path),    WIRE_FIELD(2, BUFFER, md5),  WIRE_FIELD(3, U64, size),
    WIRE_FIELD(4, U64, modified_s), WIRE_FIELD(5, U64, built_s),
};
static const struct wire_schema file_schema = WIRE_SCHEMA(file_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile_function
static const struct wire_field function_fields[] = {
    WIRE_FIELD(1, STRING, name),    WIRE_FIELD(2, STRING, linkage_name),
    WIRE_FIELD(3, U32, image),      WIRE_FIELD(4, U32, unnamed),
    WIRE_FIELD(5, U32, file),       WIRE_FIELD(6, U32, line),
    WIRE_FIELD(7, U64, address),    WIRE_FIELD(8, U64, size),
    WIRE_FIELD(9, BUFFER, code),    WIRE_FIELD(10, STRING, parameters),
    WIRE_FIELD(11, STRING, origin), WIRE_FIELD(12, U32S, code_lines),
    WIRE_FIELD(13, U32, role),
};
static const struct wire_schema function_schema = WIRE_SCHEMA(function_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile_frame
static const struct wire_field frame_fields[] = {
    WIRE_FIELD(1, U32, function), WIRE_FIELD(2, U64, address),      WIRE_FIELD(3, U32, file),
    WIRE_FIELD(4, U32, line),     WIRE_FIELD(5, U32, inlined_into),
};
static const struct wire_schema frame_schema = WIRE_SCHEMA(frame_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile_stack
static const struct wire_field stack_fields[] = {
    WIRE_FIELD(1, U32, caller),
    WIRE_FIELD(2, U32, frame),
};
static const struct wire_schema stack_schema = WIRE_SCHEMA(stack_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile_cgroup
static const struct wire_field cgroup_fields[] = {
    WIRE_FIELD(1, STRING, path),
};
static const struct wire_schema cgroup_schema = WIRE_SCHEMA(cgroup_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile_process
static const struct wire_field process_fields[] = {
    WIRE_FIELD(1, U32, recording), WIRE_FIELD(2, U32, pid),        WIRE_FIELD(3, U32, inner_pid),
    WIRE_FIELD(4, STRING, name),   WIRE_FIELD(5, STRING, command), WIRE_FIELD(6, BOOL, idle),
};
static const struct wire_schema process_schema = WIRE_SCHEMA(process_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile_thread
static const struct wire_field thread_fields[] = {
    WIRE_FIELD(1, U32, process), WIRE_FIELD(2, U32, tid),    WIRE_FIELD(3, U32, lifetime),
    WIRE_FIELD(4, STRING, name), WIRE_FIELD(5, U32, cgroup),
};
static const struct wire_schema thread_schema = WIRE_SCHEMA(thread_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct profile
static const struct wire_field profile_fields[] = {
    WIRE_FIELD(1, U64, realtime_ns),
    WIRE_FIELD(2, U64, sample_count),
    WIRE_NESTED(3, MESSAGES, recordings, recording_schema),
    WIRE_NESTED(4, MESSAGES, events, profile_event_schema),
    WIRE_NESTED(5, MESSAGES, images, image_schema),
    WIRE_NESTED(6, MESSAGES, files, file_schema),
    WIRE_NESTED(7, MESSAGES, functions, function_schema),
    WIRE_NESTED(PROFILE_FIELD_FRAMES, MESSAGES, frames, frame_schema),
    WIRE_NESTED(PROFILE_FIELD_STACKS, MESSAGES, stacks, stack_schema),
    WIRE_NESTED(10, MESSAGES, cgroups, cgroup_schema),
    WIRE_NESTED(11, MESSAGES, processes, process_schema),
    WIRE_NESTED(12, MESSAGES, threads, thread_schema),
    WIRE_FIELD(13, STRINGS, texts),
};
const struct wire_schema profile_schema = WIRE_SCHEMA(profile_fields);
#undef WIRE_STRUCT

void profile_init(struct profile *profile)
{
    struct buffer blank_rows = {0};
    size_t budget_bytes = SIZE_MAX;
    struct error impossible;

    /* Decoding an empty row gives its strings as "". */
    for (size_t i = 0; i < COUNT_OF(profile_fields); i++) {
        if (profile_fields[i].type == WIRE_MESSAGES) {
            buffer_put_varint(&blank_rows, profile_fields[i].number << 3 | 2);
            buffer_put_u8(&blank_rows, 0);
        }
    }
    wire_decode(&profile_schema, buffer_bytes(&blank_rows), profile, &budget_bytes, &impossible);
    buffer_free(&blank_rows);
}

void profile_free(struct profile *profile)
{
    array_each (function, &profile->functions)
        free(function->plain_name);
    /* Their rows point to nothing, and are many. */
    array_free(&profile->frames);
    array_free(&profile->stacks);
    wire_free(&profile_schema, profile);
}

const char *profile_cut_advice(const struct profile *profile, enum stack_cut cut)
{
    const struct profile_recording *worst = profile->recordings.items;
    uint64_t most = 0;

    array_each (image, &profile->images)
        if (cut == CUT_JVM_FRAME_POINTER && image->stack_advice && *image->stack_advice)
            return image->stack_advice;
    array_each (recording, &profile->recordings) {
        const u64_array *cuts = &recording->health.cuts;

        if (cut < cuts->count && cuts->items[cut] > most) {
            most = cuts->items[cut];
            worst = recording;
        }
    }
    return stack_cut_advice(cut, &worst->header);
}
