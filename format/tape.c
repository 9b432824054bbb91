#include "format/tape.h"

#include <linux/perf_event.h>

/* Field numbers are the format: add to them, and never change one. */

#define WIRE_STRUCT struct tape_event
static const struct wire_field event_fields[] = {
    WIRE_FIELD(1, STRING, name),
    WIRE_FIELD(2, U32, role),
    WIRE_FIELD(3, U32, type),
    WIRE_FIELD(4, U64, config),
    WIRE_FIELD(5, U64, sample_type),
    WIRE_FIELD(6, U64, read_format),
    WIRE_FIELD(7, U64, branch_sample_type),
    WIRE_FIELD(8, U64, sample_regs_user),
    WIRE_FIELD(9, U32, sample_stack_user),
    WIRE_FIELD(10, BOOL, sample_id_all),
    WIRE_FIELD(11, BOOL, exclude_user),
    WIRE_FIELD(12, BOOL, exclude_kernel),
    WIRE_FIELD(13, U64, frequency_hz),
    WIRE_FIELD(14, U64, period),
    WIRE_FIELD(15, U64S, ids),
    WIRE_FIELD(16, BOOL, masked),
    WIRE_FIELD(17, U32, unit),
    WIRE_NESTED(18, MESSAGES, fields, sample_field_schema),
    WIRE_FIELD(19, STRING, weight_field),
    WIRE_FIELD(20, BOOL, period_is_raw),
};
static const struct wire_schema event_schema = WIRE_SCHEMA(event_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct tape_header
static const struct wire_field header_fields[] = {
    WIRE_FIELD(1, STRING, recorder),
    WIRE_FIELD(2, STRING, host),
    WIRE_FIELD(3, STRING, boot_id),
    WIRE_FIELD(4, STRING, kernel_release),
    WIRE_FIELD(5, BUILD_ID, kernel_build_id),
    WIRE_FIELD(6, U64, kernel_text),
    WIRE_FIELD(7, U32, machine),
    WIRE_FIELD(8, STRING, cpu_model),
    WIRE_FIELD(9, U32S, cpus),
    WIRE_FIELD(10, U32, max_stack),
    WIRE_FIELD(11, U64, pointer_auth_mask),
    WIRE_FIELD(12, BOOL, inner_pid_namespace),
    WIRE_FIELD(13, BUILD_ID, vdso_build_id),
    WIRE_FIELD(14, U64, start_ns),
    WIRE_FIELD(15, U64, segment_start_ns),
    WIRE_FIELD(16, U64, realtime_ns),
    WIRE_FIELD(17, U64, tsc),
    WIRE_FIELD(18, STRINGS, arguments),
    WIRE_FIELD(19, U32, target_kind),
    WIRE_FIELD(20, STRING, target),
    WIRE_FIELD(21, U32, method),
    WIRE_FIELD(22, U32, call_graph),
    WIRE_NESTED(23, MESSAGES, events, event_schema),
    WIRE_FIELD(24, STRINGS, labels),
    WIRE_FIELD(25, STRINGS, notes),
    WIRE_FIELD(26, U64, tsc_hz),
};
const struct wire_schema tape_header_schema = WIRE_SCHEMA(header_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct tape_mapping
static const struct wire_field mapping_fields[] = {
    WIRE_FIELD(1, U64, start),   WIRE_FIELD(2, U64, size),          WIRE_FIELD(3, U64, file_offset),
    WIRE_FIELD(4, STRING, path), WIRE_FIELD(5, BUILD_ID, build_id), WIRE_FIELD(6, U32, major),
    WIRE_FIELD(7, U32, minor),   WIRE_FIELD(8, U64, inode),         WIRE_FIELD(9, BOOL, is_copy),
};
static const struct wire_schema mapping_schema = WIRE_SCHEMA(mapping_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct tape_thread
static const struct wire_field thread_fields[] = {
    WIRE_FIELD(1, U32, tid),
    WIRE_FIELD(2, STRING, name),
};
static const struct wire_schema thread_schema = WIRE_SCHEMA(thread_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct tape_process
static const struct wire_field process_fields[] = {
    WIRE_FIELD(1, U32, pid),
    WIRE_FIELD(2, U32, parent_pid),
    WIRE_FIELD(3, U32, inner_pid),
    WIRE_FIELD(4, U64, started_ns),
    WIRE_FIELD(5, U64, before_ns),
    WIRE_FIELD(6, U64, after_ns),
    WIRE_FIELD(7, BOOL, kernel_thread),
    WIRE_FIELD(8, STRING, name),
    WIRE_FIELD(9, STRING, executable),
    WIRE_FIELD(10, STRINGS, arguments),
    WIRE_FIELD(11, STRING, cgroup),
    WIRE_NESTED(12, MESSAGES, threads, thread_schema),
    WIRE_NESTED(13, MESSAGES, mappings, mapping_schema),
    WIRE_FIELD(14, U64, unchanged_until_ns),
    WIRE_FIELD(15, BOOL, asked_for_frame_pointers),
};
const struct wire_schema tape_process_schema = WIRE_SCHEMA(process_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct tape_cgroup
static const struct wire_field cgroup_fields[] = {
    WIRE_FIELD(1, U64, id),
    WIRE_FIELD(2, STRING, path),
};
static const struct wire_schema cgroup_schema = WIRE_SCHEMA(cgroup_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct tape_snapshot
static const struct wire_field snapshot_fields[] = {
    WIRE_NESTED(1, MESSAGES, processes, tape_process_schema),
    WIRE_NESTED(2, MESSAGES, cgroups, cgroup_schema),
};
const struct wire_schema tape_snapshot_schema = WIRE_SCHEMA(snapshot_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct tape_gap
static const struct wire_field gap_fields[] = {
    WIRE_FIELD(1, U64, from_ns),
    WIRE_FIELD(2, U64, to_ns),
};
const struct wire_schema tape_gap_schema = WIRE_SCHEMA(gap_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct tape_totals
static const struct wire_field totals_fields[] = {
    WIRE_FIELD(1, U64, time_ns),
    WIRE_FIELD(2, BOOL, closed),
    WIRE_FIELD(3, STRING, stop_reason),
    WIRE_FIELD(4, U64, samples_kept),
    WIRE_FIELD(5, U64, samples_filtered),
    WIRE_FIELD(6, U64, samples_lost),
    WIRE_FIELD(7, U64, samples_lost_output),
    WIRE_FIELD(8, BOOL, lost_is_upper_bound),
    WIRE_FIELD(9, U64, side_band_lost),
    WIRE_NESTED(10, MESSAGES, gaps, tape_gap_schema),
    WIRE_FIELD(11, BOOL, descendants_in_doubt),
    WIRE_FIELD(12, U64, throttles),
    WIRE_FIELD(13, U64, throttled_ns),
    WIRE_FIELD(14, BOOL, has_cpu_time),
    WIRE_FIELD(15, U64, user_ns),
    WIRE_FIELD(16, U64, system_ns),
    WIRE_FIELD(17, U32S, chunk_counts),
    WIRE_FIELD(18, U32, first_sample_chunk),
    WIRE_FIELD(19, U64, kept_from_ns),
    WIRE_FIELD(20, STRINGS, notes),
    WIRE_FIELD(21, U32, command_status),
};
const struct wire_schema tape_totals_schema = WIRE_SCHEMA(totals_fields);
#undef WIRE_STRUCT

const char *tape_kind_name(unsigned kind)
{
    static const char *const names[] = {
        [TAPE_HEADER] = "header",   [TAPE_SNAPSHOT] = "snapshot", [TAPE_SIDE_BAND] = "side-band",
        [TAPE_SAMPLES] = "samples", [TAPE_BUNDLE] = "bundle",     [TAPE_TOTALS] = "totals",
    };

    return kind < COUNT_OF(names) && names[kind] ? names[kind] : "unknown";
}

bool tape_event_counts_time(const struct tape_event *event)
{
    return tape_event_gives_waits(event) ||
           (event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
                                                  event->config == PERF_COUNT_SW_TASK_CLOCK));
}

enum amount_unit tape_event_unit(const struct tape_event *event)
{
    if (tape_event_counts_time(event))
        return UNIT_NANOSECONDS;
    return event->unit < UNIT_END ? event->unit : UNIT_COUNT;
}
