#include "record/pump/pump.h"

#include <errno.h>
#include <unistd.h>

#include "format/support/hash.h"
#include "record/mask/sample_mask.h"
#include "record/pump/frame_joiner.h"
#include "record/pump/record_copy.h"

enum {
    SIDE_BAND_MAX_BYTES = 4608, /* an MMAP2 with the longest path, after a LOST */
    MAX_GAPS = 256,
    MAX_BACKLOG = 16384,
};

/* Records of one ring go backwards in time by microseconds. */
#define DISORDER_NS (100 * NS_PER_US)

struct source {
    struct ring ring;
    enum tape_kind kind;
    uint64_t noted_head;    /* this round copies up to here */
    uint64_t looked_ahead;  /* the filter knows the FORKs before this */
    uint64_t last_ns;       /* of the last record copied */
    uint64_t blocked_until; /* a LOST before this position is the output's fault */
    uint64_t full_at;       /* the head when the ring was last found full, or 0 */
    uint64_t throttled_since_ns;
    struct waiting_frames frames;
};

struct cpu_sources {
    struct source samples, side_band;
};

struct pump {
    const struct tape_header *header;
    struct pid_filter *filter;
    struct address_spaces *spaces;
    struct tape_totals *totals;
    struct pump_hooks hooks;
    ARRAY(struct cpu_sources) cpus;
    struct id_map event_by_id; /* 1 + the index in the header */
    struct id_map frame_ids;
    struct code_descriptions code;
    struct waiting_frames made_frames;
    size_t sample_max_bytes;
    uint64_t created_ns;
    uint64_t noted_ns;          /* between the heads of the samples and those of the side-band */
    size_t first_cpu;           /* CPUs take turns, so that a slow output costs them alike */
    uint64_t doubt_from_ns;     /* of a gap that the filter has yet to hear of, or 0 */
    uint64_t discarded_samples; /* lost here, and not in the kernel */
    struct pump_outcome outcome;
    uint8_t scratch[RECORD_MAX_BYTES];
};

struct pump *pump_new(const struct tape_header *header, struct pid_filter *filter,
                      struct address_spaces *spaces, struct tape_totals *totals,
                      const struct pump_hooks *hooks)
{
    struct pump *pump = NEW(struct pump);

    pump->header = header;
    pump->filter = filter;
    pump->spaces = spaces;
    pump->totals = totals;
    pump->hooks = *hooks;
    pump->created_ns = now_ns();
    array_each (event, &header->events)
        pump->sample_max_bytes = MAX(pump->sample_max_bytes, event->sample_stack_user);
    pump->sample_max_bytes += header->max_stack * sizeof(uint64_t) + SIDE_BAND_MAX_BYTES;
    pump_learn_ids(pump);
    return pump;
}

void pump_free(struct pump *pump)
{
    if (!pump)
        return;
    array_each (cpu, &pump->cpus)
        array_free(&cpu->samples.frames.words);
    array_free(&pump->cpus);
    array_free(&pump->made_frames.words);
    code_descriptions_free(&pump->code);
    id_map_free(&pump->frame_ids);
    id_map_free(&pump->event_by_id);
    free(pump);
}

void pump_add_cpu(struct pump *pump, struct ring samples, struct ring side_band)
{
    array_push(&pump->cpus,
               (struct cpu_sources){{samples, TAPE_SAMPLES}, {side_band, TAPE_SIDE_BAND}});
}

void pump_learn_ids(struct pump *pump)
{
    uint32_t number = 0;

    array_each (event, &pump->header->events) {
        number++;
        array_each (id, &event->ids)
            id_map_set(&pump->event_by_id, *id, 0, number);
    }
}

void pump_take_frames_from(struct pump *pump, uint64_t id)
{
    id_map_set(&pump->frame_ids, id, 0, 1);
}

void pump_note_gap(struct pump *pump, uint64_t from_ns)
{
    struct tape_totals *totals = pump->totals;
    struct tape_gap gap = {from_ns, now_ns()};

    while (totals->gaps.count &&
           (array_last(&totals->gaps)->to_ns >= gap.from_ns || totals->gaps.count >= MAX_GAPS)) {
        gap.from_ns = MIN(gap.from_ns, array_last(&totals->gaps)->from_ns);
        totals->gaps.count--;
    }
    array_push(&totals->gaps, gap);
    if (!pump->doubt_from_ns || from_ns < pump->doubt_from_ns)
        pump->doubt_from_ns = from_ns;
    if (pump->spaces)
        address_spaces_doubt(pump->spaces, gap.to_ns);
}

/*
 * Whether the ring has been too full for some record while its tail stood at `tail`. The LOST
 * record may come much later than that, and the filter and the snapshot cannot wait for it.
 */
static bool check_for_overflow(struct pump *pump, struct source *source, uint64_t tail)
{
    size_t margin = source->kind == TAPE_SAMPLES ? pump->sample_max_bytes : SIDE_BAND_MAX_BYTES;
    uint64_t head = ring_head(&source->ring);
    uint64_t safe_head = tail + source->ring.size - MIN(margin, source->ring.size);

    if (head <= safe_head)
        return false;
    source->full_at = head;
    if (source->kind == TAPE_SAMPLES)
        return true;

    uint64_t whole_until_ns = MAX(source->last_ns, MIN(pump->created_ns, pump->header->start_ns));

    for (uint64_t position = ring_tail(&source->ring); position < safe_head;) {
        struct kernel_record record = ring_read(&source->ring, &position, pump->scratch);

        whole_until_ns = MAX(whole_until_ns, record_origin_of(&record).time_ns);
    }
    pump_note_gap(pump, whole_until_ns - DISORDER_NS);
    return true;
}

static void look_ahead(struct pump *pump, struct source *source)
{
    for (uint64_t head = ring_head(&source->ring); source->looked_ahead < head;) {
        struct kernel_record record =
            ring_read(&source->ring, &source->looked_ahead, pump->scratch);
        struct kernel_task task;

        if (record.type == PERF_RECORD_FORK && kernel_task_parse(&record, &task)) {
            pid_filter_note_fork(pump->filter, task.pid, task.parent_pid, task.time_ns);
        } else if (record.type == PERF_RECORD_COMM && (record.misc & PERF_RECORD_MISC_COMM_EXEC)) {
            struct record_origin origin = record_origin_of(&record);

            pid_filter_note_exec(pump->filter, origin.pid, origin.time_ns);
        }
    }
}

/* A FORK is in its ring before the child runs, so this covers all records up to the noted heads. */
static void update_filter(struct pump *pump)
{
    array_each (cpu, &pump->cpus)
        look_ahead(pump, &cpu->side_band);
    pid_filter_judge(pump->filter);
}

static bool is_member(const struct pump *pump, uint32_t pid, uint64_t time_ns)
{
    return !pump->filter || pid_filter_admits(pump->filter, pid, time_ns);
}

static bool is_about_ring(const struct kernel_record *record)
{
    return record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES ||
           record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE;
}

static bool is_of_target(const struct pump *pump, const struct kernel_record *record,
                         const struct record_origin *origin)
{
    struct kernel_task task;

    /* A FORK is written by the parent, and is about the child. */
    if (record->type == PERF_RECORD_FORK && kernel_task_parse(record, &task))
        return is_member(pump, task.pid, task.time_ns);
    return is_member(pump, origin->pid, origin->time_ns);
}

static void count_lost_samples(struct pump *pump, uint64_t count, bool by_output)
{
    pump->totals->samples_lost += count;
    pump->totals->samples_lost_output += by_output ? count : 0;
}

static void count_ring_record(struct pump *pump, struct source *source, uint64_t position,
                              const struct kernel_record *record, uint64_t time_ns)
{
    struct tape_totals *totals = pump->totals;

    if (record->type == PERF_RECORD_THROTTLE) {
        totals->throttles++;
        source->throttled_since_ns = time_ns;
    } else if (record->type == PERF_RECORD_UNTHROTTLE) {
        if (source->throttled_since_ns && source->throttled_since_ns < time_ns)
            totals->throttled_ns += time_ns - source->throttled_since_ns;
        source->throttled_since_ns = 0;
    } else if (source->kind == TAPE_SIDE_BAND) {
        totals->side_band_lost += kernel_lost_count(record);
    } else {
        count_lost_samples(pump, kernel_lost_count(record), position < source->blocked_until);
    }
}

/* False if the output has no room for it. */
static bool put_record(struct pump *pump, enum tape_kind kind, const struct kernel_record *record,
                       const struct record_origin *origin)
{
    uint8_t *room =
        pump->hooks.reserve(pump->hooks.context, kind, record_copy_size(record, (struct bytes){0}));

    if (!room)
        return false;

    struct kernel_record copy = record_copy(record, (struct bytes){0}, room);

    if (is_about_ring(record) && !is_member(pump, origin->pid, origin->time_ns))
        record_hide_origin(room);
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE && pump->header->target_kind != TARGET_SYSTEM)
        record_hide_neighbour(room);
    pump->hooks.commit(pump->hooks.context, kind, &copy, origin, NULL);
    return true;
}

static void discard_sample(struct pump *pump, bool by_output)
{
    count_lost_samples(pump, 1, by_output);
    pump->discarded_samples++;
}

/* False if the output has no room for it. */
static bool put_sample(struct pump *pump, struct waiting_frames *frames,
                       const struct kernel_record *record, const struct record_origin *origin)
{
    uint32_t link = id_map_get(&pump->event_by_id, origin->id, 0);
    const struct tape_event *event = link ? &pump->header->events.items[link - 1] : NULL;
    struct kernel_sample sample;

    /* What cannot be masked must not reach the tape. */
    if (!event || !kernel_sample_parse(event, record, &sample)) {
        discard_sample(pump, false);
        return true;
    }
    if (frames->tid != origin->tid)
        frames->words.count = 0;
    if (!frames_describe(frames, &pump->code, &pump->hooks, origin))
        return false;

    size_t frame_bytes = frames_make_room(frames, record, &sample);
    uint8_t *room = pump->hooks.reserve(pump->hooks.context, TAPE_SAMPLES,
                                        record_copy_size(record, sample.stack) + frame_bytes);

    if (!room)
        return false;

    struct kernel_record copy =
        event->masked ? mask_sample(pump->spaces, pump->header, event, record, &sample, room)
                      : record_copy(record, sample.stack, room);

    /* A tracepoint gives all its fields, and some hold the program's data. */
    if (event->type == PERF_TYPE_TRACEPOINT && sample.raw.size &&
        kernel_sample_parse(event, &copy, &sample))
        sample_fields_clear_rest(&event->fields, room + (sample.raw.data - room), sample.raw.size);
    if (frame_bytes)
        frames_append(frames, &copy, room);
    pump->hooks.commit(pump->hooks.context, TAPE_SAMPLES, &copy, origin, event);
    return true;
}

static bool is_of_frames(const struct pump *pump, const struct kernel_record *record,
                         const struct record_origin *origin)
{
    return record->type == PERF_RECORD_SAMPLE && id_map_get(&pump->frame_ids, origin->id, 0);
}

/* False if the record must stay in its ring. */
static bool pass_on(struct pump *pump, struct source *source, const struct kernel_record *record,
                    const struct record_origin *origin)
{
    enum tape_kind kind = source->kind;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    bool is_early = origin->time_ns < pump->header->start_ns;

    if (is_about_ring(record))
        return put_record(pump, kind, record, origin);
    if (is_of_frames(pump, record, origin))
        return !is_of_target(pump, record, origin) ||
               frames_take_message(&source->frames, &pump->code, &pump->hooks, record, origin);
    if (!is_of_target(pump, record, origin) || (is_sample && is_early)) {
        pump->totals->samples_filtered += is_sample;
        return true;
    }
    if (is_sample)
        return put_sample(pump, &source->frames, record, origin);
    if (!is_early && !put_record(pump, kind, record, origin))
        return false;
    /* The mask also needs what was mapped between its first readings and the start. */
    if (pump->spaces && kind == TAPE_SIDE_BAND)
        address_spaces_see_record(pump->spaces, record, origin->time_ns);
    return true;
}

bool pump_put_sample(struct pump *pump, const struct kernel_record *record)
{
    struct record_origin origin = record_origin_of(record);

    if (!is_of_target(pump, record, &origin))
        return true;
    if (!origin.id)
        return frames_take_message(&pump->made_frames, &pump->code, &pump->hooks, record, &origin);
    if (!put_sample(pump, &pump->made_frames, record, &origin))
        return false;
    pump->made_frames.words.count = 0;
    return true;
}

/* While samples wait for the output, nothing of the past can be forgotten. At last they must go. */
static bool must_make_way(const struct pump *pump)
{
    return (pump->filter && pid_filter_backlog(pump->filter) > MAX_BACKLOG) ||
           (pump->spaces && address_spaces_backlog(pump->spaces) > MAX_BACKLOG);
}

static bool copy_source(struct pump *pump, struct source *source)
{
    uint64_t tail = ring_tail(&source->ring), position = tail;

    while (position < source->noted_head) {
        uint64_t next = position;
        struct kernel_record record = ring_read(&source->ring, &next, pump->scratch);
        struct record_origin origin = record_origin_of(&record);

        if (next - position > SIDE_BAND_MAX_BYTES)
            ring_prefetch(&source->ring, next, next - position);
        if (!pass_on(pump, source, &record, &origin)) {
            source->blocked_until = position + source->ring.size + 1;
            if (source->kind == TAPE_SIDE_BAND || !must_make_way(pump))
                break;
            if (record.type == PERF_RECORD_SAMPLE && !is_of_frames(pump, &record, &origin))
                discard_sample(pump, true);
        }
        if (!is_of_frames(pump, &record, &origin))
            source->frames.words.count = 0;
        if (is_about_ring(&record))
            count_ring_record(pump, source, position, &record, origin.time_ns);
        source->last_ns = origin.time_ns;
        position = next;
    }
    if (position != tail) {
        ring_release(&source->ring, position);
        if (check_for_overflow(pump, source, tail) && source->kind == TAPE_SIDE_BAND)
            pump->outcome.gap_ended = true;
    }
    return position >= source->noted_head;
}

static bool copy_to_noted_heads(struct pump *pump)
{
    bool whole = true;

    array_each (cpu, &pump->cpus)
        if (!copy_source(pump, &cpu->side_band))
            return false;
    if (pump->spaces)
        address_spaces_advance(pump->spaces, pump->noted_ns);
    pump->first_cpu++;
    for (size_t i = 0; i < pump->cpus.count; i++) {
        struct cpu_sources *cpu = &pump->cpus.items[(pump->first_cpu + i) % pump->cpus.count];

        whole &= copy_source(pump, &cpu->samples);
    }
    return whole;
}

static void note_heads(struct pump *pump)
{
    /* Samples first: the side-band that one needs was written before it. */
    array_each (cpu, &pump->cpus)
        cpu->samples.noted_head = ring_head(&cpu->samples.ring);
    pump->noted_ns = now_ns();
    array_each (cpu, &pump->cpus)
        cpu->side_band.noted_head = ring_head(&cpu->side_band.ring);
    array_each (cpu, &pump->cpus) {
        struct source *source = &cpu->side_band;
        uint64_t tail = ring_tail(&source->ring);

        check_for_overflow(pump, source, tail);
        pump->outcome.had_side_band |= source->noted_head > tail;
        pump->outcome.side_band_busy |= source->noted_head - tail > source->ring.size / 8;
    }
}

static bool process_exists(uint32_t pid)
{
    return getpgid((pid_t)pid) >= 0 || errno != ESRCH;
}

static struct pump_outcome end_round(struct pump *pump, bool has_room)
{
    pump->outcome.filter_is_current = has_room;
    pump->outcome.blocked = !has_room || !copy_to_noted_heads(pump);
    if (pump->outcome.blocked) {
        array_each (cpu, &pump->cpus)
            cpu->samples.blocked_until = ring_tail(&cpu->samples.ring) + cpu->samples.ring.size + 1;
        return pump->outcome;
    }
    if (pump->filter)
        pid_filter_settle(pump->filter);
    if (pump->spaces)
        address_spaces_settle(pump->spaces, process_exists);
    return pump->outcome;
}

struct pump_outcome pump_round(struct pump *pump)
{
    bool has_room = pump->hooks.reserve(pump->hooks.context, TAPE_SIDE_BAND, SIDE_BAND_MAX_BYTES);

    pump->outcome = (struct pump_outcome){0};
    note_heads(pump);
    if (has_room && pump->filter) {
        update_filter(pump);
        if (pump->doubt_from_ns)
            return (struct pump_outcome){.needs_table = true};
    }
    return end_round(pump, has_room);
}

struct pump_outcome pump_resume_round(struct pump *pump, process_stat_array *table)
{
    pid_filter_doubt(pump->filter, pump->doubt_from_ns, table);
    pump->totals->descendants_in_doubt = true;
    pump->doubt_from_ns = 0;
    return end_round(pump, true);
}

static bool may_miss_loss(const struct source *source)
{
    return source->full_at && source->full_at == ring_head(&source->ring);
}

bool pump_may_miss_loss(const struct pump *pump, size_t index, enum tape_kind kind)
{
    const struct cpu_sources *cpu = &pump->cpus.items[index];

    return may_miss_loss(kind == TAPE_SAMPLES ? &cpu->samples : &cpu->side_band);
}

uint64_t pump_settle_losses(struct pump *pump, uint64_t samples_lost, uint64_t side_band_lost)
{
    struct tape_totals *totals = pump->totals;
    uint64_t reported = totals->samples_lost - pump->discarded_samples;
    uint64_t unreported = samples_lost - MIN(samples_lost, reported);
    bool ended_full = false, by_output = false;

    array_each (cpu, &pump->cpus) {
        if (may_miss_loss(&cpu->samples)) {
            ended_full = true;
            by_output |= cpu->samples.full_at < cpu->samples.blocked_until;
        }
    }
    totals->side_band_lost = MAX(totals->side_band_lost, side_band_lost);
    if (!ended_full)
        return unreported;
    count_lost_samples(pump, unreported, by_output);
    return 0;
}
