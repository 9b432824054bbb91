#include "convert/check.h"

#include "convert/input/batch.h"
#include "convert/summary.h"
#include "format/support/text.h"
#include "format/support/units.h"

static bool count_samples(struct recording *recording, struct batch_reader *reader,
                          struct error *err)
{
    struct profile_health *health = &recording->health;
    struct batch_item item;

    array_each (batch, &recording->batches) {
        uint64_t good = 0;

        if (!batch_reader_open(reader, recording, batch, err) && err->code)
            return fail_context(err, "%s", recording->source);
        while (batch_reader_next(reader, &item))
            good += item.record.type == PERF_RECORD_SAMPLE && item.readable;
        if (!batch_reader_was_whole(reader)) {
            health->damaged_bytes += chunk_end(&batch->chunk) - batch->chunk.offset;
            recording->damaged_file = recording->damaged_file ?: batch->file_name;
        }
        health->samples += good;
        health->samples_damaged += batch->chunk.header.count - MIN(good, batch->chunk.header.count);
    }
    return true;
}

bool check_inputs(const struct inputs *inputs, struct error *err)
{
    struct batch_reader *reader = batch_reader_new();
    struct buffer line = {0};
    bool readable = true, all_whole = true;

    for (size_t i = 0; readable && i < inputs->recordings.count; i++) {
        struct recording *recording = inputs->recordings.items[i];
        const struct profile_health *health = &recording->health;

        readable = count_samples(recording, reader, err);
        if (!readable)
            break;

        bool whole = summary_is_whole(recording, err);

        all_whole &= whole;
        line.size = 0;
        text_put_printable(&line, summary_file_to_blame(recording));
        printf("%s: %s, %s sample%s in %s, %s lost\n", buffer_string(&line),
               whole ? "ok" : "not whole", format_count(health->samples).text,
               plural(health->samples),
               format_duration(recording->last_ns - recording->first_ns).text,
               format_count(health->samples_lost + health->samples_damaged).text);
    }
    buffer_free(&line);
    batch_reader_free(reader);
    if (readable && !all_whole)
        error_advise(err, "without --check, " CONV_NAME " converts all that is whole.");
    return readable && all_whole;
}
