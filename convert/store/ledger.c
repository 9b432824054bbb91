#include "convert/store/ledger.h"

#include "format/support/cursor.h"

static struct ledger_segment *segment_for(struct ledger *ledger, uint64_t recording,
                                          uint32_t segment)
{
    uint32_t number = id_map_get(&ledger->numbers, recording, segment);

    if (number)
        return &ledger->segments.items[number - 1];
    id_map_set(&ledger->numbers, recording, segment, (uint32_t)ledger->segments.count + 1);
    return array_add(&ledger->segments);
}

static bool read_loads(struct ledger *ledger, struct bytes answer, const struct id_map *counted)
{
    struct cursor rows = cursor_over(answer);

    while (cursor_left(&rows)) {
        uint64_t attempt = cursor_u64(&rows), recording = cursor_u64(&rows);
        struct ledger_segment *segment = segment_for(ledger, recording, cursor_u32(&rows));
        uint32_t generation = cursor_u32(&rows);
        struct ledger_entry entry = {cursor_u32(&rows)};

        entry.end_chunk = cursor_u32(&rows);
        entry.samples = cursor_u64(&rows);
        entry.closed = cursor_u8(&rows);
        segment->generation = MAX(segment->generation, generation);
        if (id_map_get(counted, attempt, 0))
            array_push(&segment->entries, entry);
    }
    return !rows.failed;
}

bool ledger_read(struct ledger *ledger, struct clickhouse *server, const u64_array *recordings,
                 struct error *err)
{
    const struct given_table tables[] = {given_ids("recordings", recordings), {0}};
    char *sql = store_counted_sql("recording IN recordings");
    u64_array attempts = {0};
    struct id_map counted = {0};
    struct buffer answer = {0};
    bool ok = !recordings->count ||
              (store_select_ids(server, sql, tables, &attempts, err) &&
               clickhouse_select(server,
                                 "SELECT attempt, recording, segment, generation, first_chunk, "
                                 "end_chunk, tape_samples, closed FROM @loads "
                                 "WHERE recording IN recordings",
                                 tables, &answer, err));

    array_each (attempt, &attempts)
        id_map_set(&counted, *attempt, 0, true);
    ok = ok && (read_loads(ledger, buffer_bytes(&answer), &counted) ||
                clickhouse_fail_answer(server, err));
    buffer_free(&answer);
    id_map_free(&counted);
    array_free(&attempts);
    free(sql);
    return ok;
}

void ledger_free(struct ledger *ledger)
{
    array_each (segment, &ledger->segments)
        array_free(&segment->entries);
    array_free(&ledger->segments);
    id_map_free(&ledger->numbers);
}

static bool overlaps(const struct ledger_entry *entry, const struct tape_part *part)
{
    return entry->first_chunk < part->end_chunk && part->first_chunk < entry->end_chunk;
}

/* Narrows `needed` to its first run of chunks that no entry has. False if there is none. */
static bool find_missing_run(const struct ledger_segment *segment, struct tape_part *needed)
{
    for (bool moved = true; moved;) {
        moved = false;
        array_each (entry, &segment->entries) {
            if (entry->first_chunk <= needed->first_chunk &&
                needed->first_chunk < entry->end_chunk) {
                needed->first_chunk = entry->end_chunk;
                moved = true;
            }
        }
    }
    array_each (entry, &segment->entries)
        if (entry->first_chunk > needed->first_chunk)
            needed->end_chunk = MIN(needed->end_chunk, entry->first_chunk);
    return needed->first_chunk < needed->end_chunk;
}

bool ledger_next_need(const struct ledger *ledger, const struct tape_part *part,
                      struct tape_part *needed)
{
    uint32_t number = id_map_get(&ledger->numbers, part->recording, part->segment);

    *needed = *part;
    if (!number)
        return part->first_chunk < part->end_chunk;

    const struct ledger_segment *segment = &ledger->segments.items[number - 1];
    bool contains_all = true, was_closed = false;
    uint64_t samples = 0;

    array_each (entry, &segment->entries) {
        if (!overlaps(entry, part))
            continue;
        contains_all &=
            part->first_chunk <= entry->first_chunk && entry->end_chunk <= part->end_chunk;
        was_closed |= entry->closed;
        samples += entry->samples;
    }

    bool lacks_chunks = find_missing_run(segment, needed);
    bool is_better = part->samples > samples ||
                     (part->samples == samples && (lacks_chunks || (part->closed && !was_closed)));

    /* An open file has grown, or a damaged one was copied again. */
    if (contains_all && is_better) {
        *needed = *part;
        return part->first_chunk < part->end_chunk;
    }
    return lacks_chunks;
}

uint32_t ledger_add(struct ledger *ledger, const struct tape_part *part)
{
    struct ledger_segment *segment = segment_for(ledger, part->recording, part->segment);
    size_t kept = 0;

    array_each (entry, &segment->entries)
        if (!overlaps(entry, part))
            segment->entries.items[kept++] = *entry;
    segment->entries.count = kept;
    array_push(&segment->entries, (struct ledger_entry){part->first_chunk, part->end_chunk,
                                                        part->samples, part->closed});
    return ++segment->generation;
}
