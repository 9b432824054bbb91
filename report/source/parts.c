#include "report/source/parts.h"

#include "format/support/hash.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "format/table_rows.h"

/* A rotation takes no time, but each file reads the clock anew. */
#define SHORTEST_GAP_NS (100 * NS_PER_MS)
enum { MAX_NOTES = 100 };

/* Every number of a health is a count, and every flag but `complete` tells of a fault. */
static void add_health(struct profile_health *sum, struct profile_health *one)
{
    bool complete = sum->complete && one->complete;
    char *stop_reason = sum->stop_reason;

    for (size_t i = 0; i < profile_health_schema.field_count; i++) {
        const struct wire_field *field = &profile_health_schema.fields[i];
        void *to = (char *)sum + field->offset, *from = (char *)one + field->offset;

        if (field->type == WIRE_U64)
            *(uint64_t *)to += *(uint64_t *)from;
        else if (field->type == WIRE_BOOL)
            *(bool *)to |= *(bool *)from;
    }
    sum->complete = complete;
    sum->command_status = one->command_status;
    sum->stop_reason = one->stop_reason;
    one->stop_reason = stop_reason;
    array_extend(&sum->cuts, one->cuts.count);
    for (size_t i = 0; i < one->cuts.count; i++)
        sum->cuts.items[i] += one->cuts.items[i];
    array_each (doubt, &one->doubts)
        array_push(&sum->doubts, *doubt);
    array_each (gap, &one->gaps)
        array_push(&sum->gaps, *gap);
}

static void add_note(string_array *notes, const char *note)
{
    array_each (known, notes)
        if (same_string(*known, note))
            return;
    if (notes->count < MAX_NOTES)
        array_push(notes, string_copy(note));
}

void recording_join(struct profile_recording *whole, struct profile_recording *part)
{
    /* Coverage is a ratio, and only of the parts that know both of its terms. */
    if (!part->health.charged_ns && whole->health.charged_ns)
        part->health.sampled_ns = 0;
    if (part->health.charged_ns && !whole->health.charged_ns)
        whole->health.sampled_ns = 0;
    if (part->start_ns > whole->end_ns && part->start_ns - whole->end_ns >= SHORTEST_GAP_NS)
        array_push(&whole->health.gaps, (struct tape_gap){whole->end_ns, part->start_ns});
    add_health(&whole->health, &part->health);
    whole->end_ns = MAX(whole->end_ns, part->end_ns);
    array_each (note, &part->header.notes)
        add_note(&whole->header.notes, *note);
}

struct ordered_row {
    uint64_t start_ns;
    uint32_t row;
};

static int earliest_first(const void *left, const void *right)
{
    const struct ordered_row *a = left, *b = right;

    return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->row, b->row);
}

/* Gives the new row of each old one. */
static uint32_t *join_recordings(struct profile *profile)
{
    uint32_t *rows = memory_zeroed(profile->recordings.count, sizeof *rows);
    __typeof__(profile->recordings) joined = {0};
    ARRAY(struct ordered_row) order = {0};
    struct id_map row_of_id = {0};

    for (uint32_t row = 1; row < profile->recordings.count; row++)
        array_push(&order, (struct ordered_row){profile->recordings.items[row].start_ns, row});
    array_sort(&order, earliest_first);
    array_push(&joined, profile->recordings.items[0]);
    array_each (next, &order) {
        struct profile_recording *part = &profile->recordings.items[next->row];

        rows[next->row] = id_map_get(&row_of_id, part->id, 0);
        if (rows[next->row]) {
            recording_join(&joined.items[rows[next->row]], part);
            wire_free(ROW_SCHEMA(recordings), part);
        } else {
            rows[next->row] = (uint32_t)joined.count;
            id_map_set(&row_of_id, part->id, 0, rows[next->row]);
            array_push(&joined, *part);
        }
    }
    array_free(&profile->recordings);
    profile->recordings = joined;
    array_free(&order);
    id_map_free(&row_of_id);
    return rows;
}

struct holder {
    uint32_t part, row;
};

/* Namesakes within one part are different: only the last of them can go on in the next part. */
struct continuer {
    struct interner keys;
    ARRAY(struct holder) holders;
    struct buffer key;
};

/* The row that stands for `row`, which is in `part` and has the continuer's key. */
static uint32_t continued_row(struct continuer *continuer, uint32_t part, uint32_t row)
{
    uint32_t number = interner_add(&continuer->keys, buffer_bytes(&continuer->key));

    array_extend(&continuer->holders, number);

    struct holder *holder = &continuer->holders.items[number - 1];

    *holder = (struct holder){part, holder->row && holder->part != part ? holder->row : row};
    continuer->key.size = 0;
    return holder->row;
}

static void continuer_free(struct continuer *continuer)
{
    interner_free(&continuer->keys);
    array_free(&continuer->holders);
    buffer_free(&continuer->key);
}

void profile_join_parts(struct profile *profile)
{
    uint32_t *recordings = join_recordings(profile);
    uint32_t *processes = memory_zeroed(profile->processes.count, sizeof *processes);
    struct continuer of_processes = {0}, of_threads = {0};
    struct id_map lifetimes = {0};

    for (uint32_t row = 1; row < profile->processes.count; row++) {
        const struct profile_process *process = &profile->processes.items[row];

        buffer_printf(&of_processes.key, "%u %u %s", recordings[process->recording], process->pid,
                      process->name);
        processes[row] = continued_row(&of_processes, process->recording, row);
    }
    for (uint32_t row = 1; row < profile->threads.count; row++) {
        struct profile_thread *thread = &profile->threads.items[row];
        uint32_t part = profile->processes.items[thread->process].recording;

        thread->process = processes[thread->process];
        if (!id_map_get(&lifetimes, thread->lifetime, part)) {
            buffer_printf(&of_threads.key, "%u %u", thread->process, thread->tid);
            id_map_set(&lifetimes, thread->lifetime, part, continued_row(&of_threads, part, row));
        }
        thread->lifetime = id_map_get(&lifetimes, thread->lifetime, part);
    }
    array_each (process, &profile->processes)
        process->recording = recordings[process->recording];
    continuer_free(&of_processes);
    continuer_free(&of_threads);
    id_map_free(&lifetimes);
    free(processes);
    free(recordings);
}
