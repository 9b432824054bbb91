#include "convert/store/attempt.h"

#include <xxhash.h>

#include "convert/store/code_rows.h"
#include "convert/store/task_rows.h"
#include "format/store/rows.h"
#include "format/wait.h"

/* All that tells a sample's row from others but its stack and minute. It is compared as bytes. */
struct line_key {
    uint64_t task, waker_task;
    uint32_t event, state, wait_flags, waker, syscall, waker_stack;
};

struct line {
    struct line_key key;
    uint32_t thread, waker_thread; /* any of those that its tasks stand for */
    uint64_t series;
    uint32_t day; /* the last one for which its series and tasks went into the batch */
};

struct sum {
    uint32_t line, stack, minute;
    uint32_t samples;
    uint32_t carried; /* waits that began in an earlier minute */
    uint64_t weight;
    double squares;
};

struct summer {
    const struct attempt *attempt;
    const struct profile *profile;
    struct store_batch *batch;
    struct task_rows tasks;
    struct interner line_keys;
    struct id_map line_of_thread; /* a short cut for samples that are no waits */
    ARRAY(struct line) lines;
    struct id_map sum_numbers;
    ARRAY(struct sum) sums;
    u64_array event_samples;
    u64_array periods; /* by event: the weight that all its samples have, or 0 */
};

static uint32_t row_or_0(uint64_t row, size_t count)
{
    return row < count ? (uint32_t)row : 0;
}

static uint32_t line_of(struct summer *summer, const struct sample_block *block, size_t row,
                        bool is_wait)
{
    const struct profile *profile = summer->profile;
    struct line line = {.thread = (uint32_t)block->columns[COLUMN_THREAD][row]};
    uint32_t event = (uint32_t)block->columns[COLUMN_EVENT][row];
    uint32_t number = is_wait ? 0 : id_map_get(&summer->line_of_thread, line.thread, event);

    if (number)
        return number - 1;
    line.key = (struct line_key){summer->tasks.ids.items[line.thread], .event = event};
    if (is_wait) {
        line.key.state = (uint32_t)block->columns[COLUMN_STATE][row];
        line.key.wait_flags = (uint8_t)sample_block_field(block, WAIT_FIELD_FLAGS, row);
        line.key.waker = (uint8_t)sample_block_field(block, WAIT_FIELD_WAKER, row);
        line.key.syscall = (uint32_t)sample_block_field(block, WAIT_FIELD_SYSCALL, row);
        line.key.waker_stack =
            row_or_0(sample_block_field(block, WAIT_FIELD_WAKER_STACK, row), profile->stacks.count);
        line.waker_thread = row_or_0(sample_block_field(block, WAIT_FIELD_WAKER_THREAD, row),
                                     profile->threads.count);
        line.key.waker_task = summer->tasks.ids.items[line.waker_thread];
    }
    number = interner_add(&summer->line_keys,
                          (struct bytes){(const uint8_t *)&line.key, sizeof line.key});
    if (number > summer->lines.count)
        array_push(&summer->lines, line);
    if (!is_wait)
        id_map_set(&summer->line_of_thread, line.thread, event, number);
    return number - 1;
}

static void add(struct summer *summer, struct sum piece)
{
    uint64_t key = (uint64_t)piece.line << 32 | piece.stack;
    uint32_t number = id_map_get(&summer->sum_numbers, key, piece.minute);

    if (piece.minute / DAY_MINUTES < summer->attempt->first_day)
        return;
    if (!number) {
        array_push(&summer->sums, piece);
        id_map_set(&summer->sum_numbers, key, piece.minute, (uint32_t)summer->sums.count);
        return;
    }

    struct sum *sum = &summer->sums.items[number - 1];

    sum->samples += piece.samples;
    sum->carried += piece.carried;
    sum->weight += piece.weight;
    sum->squares += piece.squares;
}

/* A wait is cut at each minute, so that a window gets just the time that lies in it. */
static void add_sample(struct summer *summer, const struct sample_block *block, size_t row)
{
    const struct profile *profile = summer->profile;
    uint64_t event = block->columns[COLUMN_EVENT][row], weight = block->columns[COLUMN_WEIGHT][row];
    uint64_t length_ns = array_last(&profile->recordings)->end_ns;
    uint64_t time_ns = profile->realtime_ns + MIN(block->columns[COLUMN_TIME][row], length_ns);
    bool is_wait = profile->events.items[event].off_cpu;
    bool is_stretch = is_wait && !sample_block_field(block, WAIT_FIELD_LENGTH, row);
    struct sum piece = {line_of(summer, block, row, is_wait),
                        (uint32_t)block->columns[COLUMN_STACK][row],
                        (uint32_t)(time_ns / MINUTE_NS),
                        1,
                        0,
                        weight,
                        (double)weight * (double)weight};

    if (!summer->event_samples.items[event]++)
        summer->periods.items[event] = weight;
    if (is_wait || summer->periods.items[event] != weight)
        summer->periods.items[event] = 0;
    for (uint64_t next_ns;
         is_stretch && (next_ns = (piece.minute + 1ULL) * MINUTE_NS) - time_ns < weight &&
         next_ns <= profile->realtime_ns + length_ns;
         time_ns = next_ns) {
        piece.weight = next_ns - time_ns;
        add(summer, piece);
        weight -= piece.weight;
        piece = (struct sum){piece.line, piece.stack, piece.minute + 1, 0, 1, weight};
    }
    add(summer, piece);
}

static bool add_samples(struct summer *summer, const struct profile_reader *reader,
                        struct error *err)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct sample_block block = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < profile_reader_block_count(reader); i++) {
        ok = profile_reader_block(reader, i, ALL_COLUMNS | ALL_FIELDS, unpacker, &block, err);
        for (size_t row = 0; ok && row < block.count; row++)
            add_sample(summer, &block, row);
    }
    sample_block_free(&block);
    chunk_unpacker_free(unpacker);
    return ok;
}

static void put_series(struct summer *summer, struct line *line, uint32_t day)
{
    const struct profile *profile = summer->profile;
    const struct profile_thread *thread = &profile->threads.items[line->thread];
    const struct profile_process *process = &profile->processes.items[thread->process];
    struct buffer row = {0}, *out;

    row_put_text(&row, profile->events.items[line->key.event].name);
    buffer_put_u64(&row, summer->periods.items[line->key.event]);
    buffer_put_u8(&row, (uint8_t)line->key.state);
    buffer_put_u8(&row, process->idle);
    row_put_text(&row, process->name);
    row_put_text(&row, thread->name);
    buffer_put_u8(&row, (uint8_t)line->key.wait_flags);
    buffer_put_u8(&row, (uint8_t)line->key.waker);
    buffer_put_u32(&row, line->key.syscall);
    line->series = XXH64(row.data, row.size, 0);
    line->day = day;
    if ((out = store_batch_add(summer->batch, DICTIONARY_SERIES, day, line->series)))
        buffer_put(out, row.data, row.size);
    task_rows_add(&summer->tasks, line->thread, day);
    task_rows_add(&summer->tasks, line->waker_thread, day);
    buffer_free(&row);
}

static void put_sum(struct summer *summer, struct code_rows *code, const struct sum *sum)
{
    struct line *line = &summer->lines.items[sum->line];
    uint32_t day = sum->minute / DAY_MINUTES;
    bool is_even = summer->periods.items[line->key.event];
    struct buffer *out = is_even ? &summer->batch->even_samples : &summer->batch->uneven_samples;

    if (line->day != day)
        put_series(summer, line, day);
    buffer_put_u16(out, (uint16_t)day);
    buffer_put_u32(out, sum->minute / HOUR_MINUTES * HOUR_MINUTES * 60);
    buffer_put_u8(out, sum->minute % HOUR_MINUTES);
    buffer_put_u64(out, summer->attempt->id);
    buffer_put_u64(out, line->series);
    buffer_put_u64(out, line->key.task);
    buffer_put_u64(out, code_rows_stack(code, sum->stack, day));
    buffer_put_u32(out, sum->samples);
    if (is_even)
        return;
    buffer_put_u32(out, sum->carried);
    buffer_put_u64(out, sum->weight);
    row_put_real(out, sum->squares);
    buffer_put_u64(out, line->key.waker_task);
    buffer_put_u64(out, code_rows_stack(code, line->key.waker_stack, day));
}

/* The header is the same in each load of a recording, and the summary has what differs. */
static void put_messages(const struct profile *profile, struct buffer *out)
{
    struct profile_recording recording = *array_last(&profile->recordings);
    struct tape_header header = recording.header;
    struct profile summary = {profile->realtime_ns,
                              profile->sample_count,
                              {&recording, 1},
                              {profile->events.items + 1, profile->events.count - 1}};

    recording.header = (struct tape_header){.notes = header.notes};
    header.notes = (string_array){0};
    row_put_message(out, &tape_header_schema, &header);
    row_put_message(out, &profile_schema, &summary);
}

static void put_load(const struct summer *summer)
{
    const struct profile *profile = summer->profile;
    const struct profile_recording *recording = array_last(&profile->recordings);
    const struct tape_part *part = summer->attempt->part;
    struct buffer *out = &summer->batch->loads;
    bool is_uneven = false;

    for (size_t event = 1; event < profile->events.count; event++)
        is_uneven |= summer->event_samples.items[event] && !summer->periods.items[event];
    buffer_put_u16(out, (uint16_t)day_of(profile->realtime_ns + recording->end_ns));
    buffer_put_u64(out, summer->attempt->id);
    buffer_put_u64(out, part->recording);
    buffer_put_u32(out, part->segment);
    buffer_put_u32(out, part->first_chunk);
    buffer_put_u32(out, part->end_chunk);
    buffer_put_u32(out, summer->attempt->generation);
    buffer_put_u64(out, part->samples);
    buffer_put_u8(out, part->closed);
    row_put_text(out, recording->header.host);
    buffer_put_varint(out, recording->header.labels.count);
    array_each (label, &recording->header.labels)
        row_put_text(out, *label);
    buffer_put_u64(out, profile->realtime_ns + recording->start_ns);
    buffer_put_u64(out, profile->realtime_ns + recording->end_ns);
    buffer_put_u64(out, summer->sums.count);
    buffer_put_u8(out, is_uneven);
    row_put_numbers(out, summer->event_samples.items + 1, profile->events.count - 1);
    put_messages(profile, out);
}

bool attempt_add(const struct attempt *attempt, const struct profile *profile,
                 const struct profile_reader *reader, struct store_batch *batch, struct error *err)
{
    struct summer summer = {attempt, profile, batch};
    bool has_waits = false;

    /* Whether a wait is idle is judged thread by thread. */
    array_each (event, &profile->events)
        has_waits |= event->off_cpu;
    task_rows_init(&summer.tasks, profile, has_waits, batch);
    array_extend(&summer.event_samples, profile->events.count);
    array_extend(&summer.periods, profile->events.count);

    bool ok = add_samples(&summer, reader, err);

    if (ok) {
        struct code_rows *code = code_rows_new(profile, batch);

        array_each (sum, &summer.sums)
            put_sum(&summer, code, sum);
        put_load(&summer);
        code_rows_free(code);
    }
    task_rows_free(&summer.tasks);
    interner_free(&summer.line_keys);
    id_map_free(&summer.line_of_thread);
    id_map_free(&summer.sum_numbers);
    array_free(&summer.lines);
    array_free(&summer.sums);
    array_free(&summer.event_samples);
    array_free(&summer.periods);
    return ok;
}
