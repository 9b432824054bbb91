#include "convert/input/perf/group_samples.h"

enum { FORMAT_LOST = 1 << 4, HEADER_BYTES = 8, WORD_BYTES = 8 };

bool event_leads_group(const struct tape_event *event)
{
    return (event->sample_type & PERF_SAMPLE_READ) && (event->read_format & PERF_FORMAT_GROUP) &&
           (event->read_format & PERF_FORMAT_ID) &&
           (event->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER));
}

static uint64_t counted_since_last(struct group_samples *groups, uint64_t id, uint32_t tid,
                                   uint64_t count)
{
    if (!id_map_get(&groups->number_by_counter, id, tid)) {
        array_push(&groups->counts, 0);
        id_map_set(&groups->number_by_counter, id, tid, (uint32_t)groups->counts.count);
    }

    uint64_t *last = &groups->counts.items[id_map_get(&groups->number_by_counter, id, tid) - 1];
    uint64_t counted = count >= *last ? count - *last : count;

    *last = count;
    return counted;
}

static void lay_out_like(struct tape_event *member, const struct tape_event *leader)
{
    member->sample_type = (leader->sample_type | PERF_SAMPLE_PERIOD) & ~(uint64_t)PERF_SAMPLE_READ;
    member->branch_sample_type = leader->branch_sample_type;
    member->sample_regs_user = leader->sample_regs_user;
    member->sample_stack_user = leader->sample_stack_user;
}

/* The leader's record with another id and period, and without the counts. */
static struct bytes member_record(struct buffer *out, const struct tape_event *leader,
                                  struct bytes whole, struct bytes counters, uint64_t id,
                                  uint64_t period)
{
    uint64_t type = leader->sample_type;
    const uint8_t *rest = counters.data + counters.size;
    size_t words_before_id = (size_t)__builtin_popcountll(
        type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                PERF_SAMPLE_ADDR));

    out->size = 0;
    buffer_put(out, whole.data,
               (size_t)(counters.data - whole.data) - (type & PERF_SAMPLE_PERIOD ? WORD_BYTES : 0));
    buffer_put_u64(out, period);
    buffer_put(out, rest, (size_t)(whole.data + whole.size - rest));
    if (type & PERF_SAMPLE_IDENTIFIER)
        memcpy(out->data + HEADER_BYTES, &id, sizeof id);
    if (type & PERF_SAMPLE_ID)
        memcpy(out->data + HEADER_BYTES + words_before_id * WORD_BYTES, &id, sizeof id);
    memcpy(out->data + offsetof(struct perf_event_header, size), &(uint16_t){(uint16_t)out->size},
           sizeof(uint16_t));
    return buffer_bytes(out);
}

bool group_samples_add(struct group_samples *groups, struct perf_event_table *events,
                       struct perf_batcher *batcher, const struct perf_record *record,
                       const struct kernel_sample *sample, uint64_t time_ns, struct error *err)
{
    const struct tape_event *leader = perf_event_table_find(events, &record->record);
    struct cursor counters = cursor_over(sample->counters);
    /* The leader's goes to the scratch file too, or each sample would be a batch of its own. */
    struct perf_record copy = {.unpacked = true};
    uint64_t count = cursor_u64(&counters), format = leader->read_format;

    cursor_skip(&counters, WORD_BYTES * (size_t)__builtin_popcountll(
                                            format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING)));
    for (uint64_t i = 0; i < MIN(count, events->header->events.count); i++) {
        uint64_t value = cursor_u64(&counters), id = cursor_u64(&counters);
        uint32_t number = id_map_get(&events->by_id, id, 0);
        struct tape_event *member = number ? &events->header->events.items[number - 1] : NULL;

        cursor_skip(&counters, format & FORMAT_LOST ? WORD_BYTES : 0);
        /* A member that takes samples of its own has a period. */
        if (!member || member == leader || member->period)
            continue;

        uint64_t counted =
            counted_since_last(groups, id, events->inherits ? sample->origin.tid : 0, value);

        lay_out_like(member, leader);
        events->gave_samples.items[number - 1] = true;
        copy.whole =
            member_record(&groups->record, leader, record->whole, sample->counters, id, counted);
        if (counted && !perf_batcher_add_sample(batcher, &copy, time_ns, err))
            return false;
    }
    copy.whole = record->whole;
    return perf_batcher_add_sample(batcher, &copy, time_ns, err);
}

void group_samples_free(struct group_samples *groups)
{
    id_map_free(&groups->number_by_counter);
    array_free(&groups->counts);
    buffer_free(&groups->record);
}
