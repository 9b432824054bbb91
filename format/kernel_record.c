#include "format/kernel_record.h"

/* These are newer than some of the headers that Ringtape builds with. */
enum {
    SAMPLE_CGROUP = 1U << 21,
    FORMAT_LOST = 1U << 4,
    BRANCH_HW_INDEX = 1U << 17,
    BRANCH_COUNTERS = 1U << 19,
    MISC_MMAP_BUILD_ID = 1U << 14,
    SAMPLE_WEIGHT_STRUCT = 1U << 24,
};

enum { PROT_EXECUTE = 4 };

/* The bytes that the u64 fields among `fields` take. */
static size_t words_of(uint64_t present, uint64_t fields)
{
    size_t bytes = 0;

    for (uint64_t bits = present & fields; bits; bits &= bits - 1)
        bytes += sizeof(uint64_t);
    return bytes;
}

static size_t trailer_bytes(const struct tape_event *event)
{
    return words_of(event->sample_id_all ? event->sample_type : 0,
                    TAPE_SAMPLE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
}

uint64_t kernel_record_id(const struct tape_event *any, const struct kernel_record *record)
{
    uint64_t type = any->sample_type;
    struct cursor cursor = cursor_over(record->body);

    if (record->type != PERF_RECORD_SAMPLE) {
        struct record_origin origin;

        if ((type & PERF_SAMPLE_IDENTIFIER) && any->sample_id_all) {
            cursor_seek(&cursor, record->body.size - sizeof(uint64_t));
            return cursor_u64(&cursor);
        }
        return kernel_origin_parse(any, record, &origin) ? origin.id : 0;
    }
    if (type & PERF_SAMPLE_IDENTIFIER)
        return cursor_u64(&cursor);
    cursor_skip(&cursor, words_of(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                            PERF_SAMPLE_ADDR));
    return type & PERF_SAMPLE_ID ? cursor_u64(&cursor) : 0;
}

static inline uint64_t word_if(struct cursor *cursor, uint64_t present)
{
    return present ? cursor_u64(cursor) : 0;
}

/* `count` items of `size` bytes, where the count is from the record. */
static inline struct bytes items(struct cursor *cursor, uint64_t count, size_t size)
{
    return cursor_bytes(cursor, MIN(count, UINT32_MAX) * size);
}

static struct bytes counter_values(struct cursor *cursor, uint64_t format)
{
    struct cursor start = *cursor;
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;

    cursor_skip(cursor,
                words_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    items(cursor, count, sizeof(uint64_t) + words_of(format, PERF_FORMAT_ID | FORMAT_LOST));
    return cursor_bytes(&start, cursor->offset - start.offset);
}

static void skip_branches(struct cursor *cursor, uint64_t branch_type)
{
    uint64_t count = cursor_u64(cursor);

    word_if(cursor, branch_type & BRANCH_HW_INDEX);
    items(cursor, count, 3 * sizeof(uint64_t) + words_of(branch_type, BRANCH_COUNTERS));
}

static void parse_user_state(struct cursor *cursor, const struct tape_event *event,
                             struct kernel_sample *sample)
{
    sample->regs_abi = word_if(cursor, event->sample_type & PERF_SAMPLE_REGS_USER);
    if (sample->regs_abi)
        sample->regs = cursor_bytes(cursor, words_of(event->sample_regs_user, UINT64_MAX));

    uint64_t size = word_if(cursor, event->sample_type & PERF_SAMPLE_STACK_USER);

    if (size) {
        sample->stack = cursor_bytes(cursor, size);

        uint64_t filled = cursor_u64(cursor);

        sample->stack.size = MIN(sample->stack.size, filled);
    }
}

bool kernel_sample_parse(const struct tape_event *event, const struct kernel_record *record,
                         struct kernel_sample *sample)
{
    struct cursor cursor = cursor_over(record->body);
    struct record_origin *origin = &sample->origin;
    uint64_t type = event->sample_type;

    *sample = (struct kernel_sample){0};
    origin->id = word_if(&cursor, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(&cursor, type & PERF_SAMPLE_IP);

    uint64_t task = word_if(&cursor, type & PERF_SAMPLE_TID);

    origin->pid = (uint32_t)task;
    origin->tid = (uint32_t)(task >> 32);
    origin->time_ns = word_if(&cursor, type & PERF_SAMPLE_TIME);
    sample->data_address = word_if(&cursor, type & PERF_SAMPLE_ADDR);
    if (type & PERF_SAMPLE_ID)
        origin->id = cursor_u64(&cursor);
    word_if(&cursor, type & PERF_SAMPLE_STREAM_ID);
    origin->cpu = (uint32_t)word_if(&cursor, type & PERF_SAMPLE_CPU);
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&cursor) : event->period;
    if (type & PERF_SAMPLE_READ)
        sample->counters = counter_values(&cursor, event->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->callchain = items(&cursor, cursor_u64(&cursor), sizeof(uint64_t));
    if (type & PERF_SAMPLE_RAW)
        sample->raw = cursor_bytes(&cursor, cursor_u32(&cursor));
    if (event->period_is_raw) {
        struct cursor raw = cursor_over(sample->raw);

        sample->period = cursor_u32(&raw);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&cursor, event->branch_sample_type);
    parse_user_state(&cursor, event, sample);
    /* Interrupt registers come first, and their number is not known. */
    if ((type & SAMPLE_CGROUP) && !(type & PERF_SAMPLE_REGS_INTR)) {
        word_if(&cursor, type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
        cursor_skip(&cursor, words_of(type, PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION |
                                                PERF_SAMPLE_PHYS_ADDR));
        sample->cgroup = cursor_u64(&cursor);
    }
    return !cursor.failed;
}

uint64_t kernel_sample_field(const struct kernel_sample *sample, const struct sample_field *field)
{
    uint64_t value = 0;

    if (field->source == FIELD_FROM_DATA_ADDRESS)
        return sample->data_address;
    if (field->source != FIELD_FROM_RAW_DATA || !field->size || field->size > sizeof value ||
        (uint64_t)field->offset + field->size > sample->raw.size)
        return 0;
    memcpy(&value, sample->raw.data + field->offset, field->size);

    uint64_t sign = field->type == VALUE_SIGNED ? UINT64_C(1) << (8 * field->size - 1) : 0;

    return (value ^ sign) - sign;
}

bool kernel_origin_parse(const struct tape_event *event, const struct kernel_record *record,
                         struct record_origin *origin)
{
    struct cursor cursor = cursor_over(record->body);
    uint64_t type = event->sample_id_all ? event->sample_type : 0;

    *origin = (struct record_origin){0};
    cursor_seek(&cursor, record->body.size - trailer_bytes(event));

    uint64_t task = word_if(&cursor, type & PERF_SAMPLE_TID);

    origin->pid = (uint32_t)task;
    origin->tid = (uint32_t)(task >> 32);
    origin->time_ns = word_if(&cursor, type & PERF_SAMPLE_TIME);
    origin->id = word_if(&cursor, type & PERF_SAMPLE_ID);
    word_if(&cursor, type & PERF_SAMPLE_STREAM_ID);
    origin->cpu = (uint32_t)word_if(&cursor, type & PERF_SAMPLE_CPU);
    if (type & PERF_SAMPLE_IDENTIFIER)
        origin->id = cursor_u64(&cursor);
    return !cursor.failed;
}

bool kernel_task_parse(const struct kernel_record *record, struct kernel_task *task)
{
    struct cursor cursor = cursor_over(record->body);

    task->pid = cursor_u32(&cursor);
    task->parent_pid = cursor_u32(&cursor);
    task->tid = cursor_u32(&cursor);
    task->parent_tid = cursor_u32(&cursor);
    task->time_ns = cursor_u64(&cursor);
    return !cursor.failed;
}

bool kernel_comm_parse(const struct kernel_record *record, struct kernel_comm *comm)
{
    struct cursor cursor = cursor_over(record->body);

    comm->pid = cursor_u32(&cursor);
    comm->tid = cursor_u32(&cursor);
    comm->name = cursor_string(&cursor);
    comm->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    return !cursor.failed;
}

static void parse_file_identity(struct cursor *cursor, uint16_t misc, struct tape_mapping *mapping)
{
    if (misc & MISC_MMAP_BUILD_ID) {
        size_t size = cursor_u32(cursor) & 0xff;
        struct bytes id = cursor_bytes(cursor, 20);

        id.size = MIN(id.size, size);
        mapping->build_id = build_id_from(id);
        return;
    }
    mapping->major = cursor_u32(cursor);
    mapping->minor = cursor_u32(cursor);
    mapping->inode = cursor_u64(cursor);
    cursor_u64(cursor); /* the inode's generation */
}

bool kernel_mmap_parse(const struct kernel_record *record, struct kernel_mmap *map)
{
    struct cursor cursor = cursor_over(record->body);

    *map = (struct kernel_mmap){.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA)};
    map->pid = cursor_u32(&cursor);
    map->tid = cursor_u32(&cursor);
    map->mapping.start = cursor_u64(&cursor);
    map->mapping.size = cursor_u64(&cursor);
    map->mapping.file_offset = cursor_u64(&cursor);
    if (record->type == PERF_RECORD_MMAP2) {
        parse_file_identity(&cursor, record->misc, &map->mapping);

        uint32_t protection = cursor_u32(&cursor);

        cursor_u32(&cursor); /* flags */
        /* Old releases of perf leave the protection 0 in the records that they make up. */
        map->executable &= !protection || (protection & PROT_EXECUTE);
    }
    map->mapping.path = (char *)cursor_string(&cursor);
    return !cursor.failed;
}

uint64_t kernel_lost_count(const struct kernel_record *record)
{
    struct cursor cursor = cursor_over(record->body);

    word_if(&cursor, record->type == PERF_RECORD_LOST);
    return word_if(&cursor,
                   record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES);
}
