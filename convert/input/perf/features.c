#include "convert/input/perf/features.h"

#include <elf.h>

#include "convert/input/perf/target.h"
#include "format/support/text.h"

enum feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CPUDESC = 8,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_CLOCK_DATA = 29,
};

enum { UPDATE_NAME = 2, MAX_CPUS = 1 << 16, MAX_ARGUMENTS = 1 << 16 };

static const struct {
    const char *name; /* as uname gives it, or its start */
    uint32_t machine;
} machines[] = {
    {"x86_64", EM_X86_64}, {"aarch64", EM_AARCH64}, {"arm64", EM_AARCH64},
    {"arm", EM_ARM},       {"i386", EM_386},        {"i586", EM_386},
    {"i686", EM_386},      {"ppc64", EM_PPC64},     {"riscv", EM_RISCV},
};

static char *text_of(struct bytes padded)
{
    return string_copy_n(padded.data ? (const char *)padded.data : "", padded.size);
}

/* A length, and then the text, padded with zeros. */
static char *read_text(struct cursor *cursor)
{
    return text_of(cursor_bytes(cursor, cursor_u32(cursor)));
}

static void replace(char **field, char *text)
{
    free(*field);
    *field = text;
}

static void parse_version(struct cursor *cursor, struct tape_header *header)
{
    char *version = read_text(cursor);

    replace(&header->recorder, string_printf("perf%s%s", *version ? " " : "", version));
    free(version);
}

static void parse_arch(struct cursor *cursor, struct tape_header *header)
{
    char *arch = read_text(cursor);

    for (size_t i = 0; header->machine == EM_NONE && i < COUNT_OF(machines); i++)
        if (starts_with(arch, machines[i].name))
            header->machine = machines[i].machine;
    free(arch);
}

/* perf keeps only their number. */
static void parse_cpus(struct cursor *cursor, struct tape_header *header)
{
    cursor_u32(cursor); /* those that are present */
    for (uint32_t online = cursor_u32(cursor); header->cpus.count < MIN(online, MAX_CPUS);)
        array_push(&header->cpus, (uint32_t)header->cpus.count);
}

static void parse_arguments(struct cursor *cursor, struct tape_header *header)
{
    uint32_t count = cursor_u32(cursor);

    while (cursor_left(cursor) && header->arguments.count < MIN(count, MAX_ARGUMENTS))
        array_push(&header->arguments, read_text(cursor));
}

static void parse_event_names(struct cursor *cursor, struct perf_event_table *events)
{
    uint32_t count = cursor_u32(cursor), attr_bytes = cursor_u32(cursor);

    for (uint32_t i = 0; i < count && cursor_left(cursor); i++) {
        cursor_skip(cursor, attr_bytes);

        uint64_t id_count = cursor_u32(cursor);

        perf_event_table_name(events, i, read_text(cursor));
        cursor_skip(cursor, id_count * sizeof(uint64_t));
    }
}

static void parse_clock(struct cursor *cursor, struct perf_features *features)
{
    cursor_u64(cursor); /* a version, and the clock's id */
    features->realtime_ns = cursor_u64(cursor);
    features->reference_ns = cursor_u64(cursor);
}

/* What is missing from a damaged feature reads as zeros and empty text, and costs only itself. */
static void parse_feature(struct perf_features *features, uint64_t feature, struct cursor *cursor)
{
    struct tape_header *header = features->events.header;
    struct kernel_record entry;

    switch (feature) {
    case FEATURE_BUILD_ID:
        while (kernel_record_next(cursor, &entry))
            perf_build_ids_add(&features->build_ids, &entry);
        break;
    case FEATURE_HOSTNAME:
        replace(&header->host, read_text(cursor));
        break;
    case FEATURE_OSRELEASE:
        replace(&header->kernel_release, read_text(cursor));
        break;
    case FEATURE_VERSION:
        parse_version(cursor, header);
        break;
    case FEATURE_ARCH:
        parse_arch(cursor, header);
        break;
    case FEATURE_NRCPUS:
        parse_cpus(cursor, header);
        break;
    case FEATURE_CPUDESC:
        replace(&header->cpu_model, read_text(cursor));
        break;
    case FEATURE_CMDLINE:
        parse_arguments(cursor, header);
        break;
    case FEATURE_EVENT_DESC:
        parse_event_names(cursor, &features->events);
        break;
    case FEATURE_DIR_FORMAT:
        features->split_into_files = true;
        break;
    case FEATURE_CLOCK_DATA:
        parse_clock(cursor, features);
        break;
    default:
        break;
    }
}

bool perf_features_load(struct perf_features *features, const struct perf_layout *layout,
                        struct error *err)
{
    struct buffer content = {0};

    if (!perf_event_table_load(&features->events, layout, err))
        return false;
    for (unsigned feature = 0; feature <= FEATURE_CLOCK_DATA; feature++) {
        if (perf_section_read(layout, layout->features[feature], &content) && content.size) {
            struct cursor cursor = cursor_over(buffer_bytes(&content));

            parse_feature(features, feature, &cursor);
        }
    }
    buffer_free(&content);
    return true;
}

static void update_event(struct perf_event_table *events, struct cursor *cursor)
{
    uint64_t what = cursor_u64(cursor);
    uint32_t number = id_map_get(&events->by_id, cursor_u64(cursor), 0);

    if (what == UPDATE_NAME && number)
        perf_event_table_name(events, number - 1,
                              text_of(cursor_bytes(cursor, cursor_left(cursor))));
}

bool perf_features_add_record(struct perf_features *features, const struct kernel_record *record,
                              struct error *err)
{
    struct cursor cursor = cursor_over(record->body);

    if (record->type == PERF_OWN_ATTR)
        return perf_event_table_add(&features->events, record->body, err);
    if (record->type == PERF_OWN_FEATURE)
        parse_feature(features, cursor_u64(&cursor), &cursor);
    else if (record->type == PERF_OWN_BUILD_ID)
        perf_build_ids_add(&features->build_ids, record);
    else if (record->type == PERF_OWN_EVENT_UPDATE)
        update_event(&features->events, &cursor);
    else if (record->type == PERF_OWN_AUXTRACE_INFO)
        features->events.has_hardware_trace = true;
    return true;
}

void perf_features_finish(struct perf_features *features, struct recording *recording)
{
    struct tape_header *header = &recording->header;
    char **const texts[] = {&header->host, &header->boot_id, &header->kernel_release,
                            &header->cpu_model};
    const char *program = header->arguments.count ? header->arguments.items[0] : "";

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!*texts[i])
            *texts[i] = string_copy("");
    if (!header->recorder)
        header->recorder = string_copy(strstr(program, "simpleperf") ? "simpleperf" : "perf");
    perf_describe_target(recording, features->events.starts_at_exec);
    header->start_ns = header->segment_start_ns = recording->first_ns;
    if (features->realtime_ns)
        header->realtime_ns = features->realtime_ns + (header->start_ns - features->reference_ns);
    perf_event_table_finish(&features->events);
    perf_build_ids_apply(&features->build_ids, recording);
}

void perf_features_free(struct perf_features *features)
{
    perf_event_table_free(&features->events);
    perf_build_ids_free(&features->build_ids);
}
