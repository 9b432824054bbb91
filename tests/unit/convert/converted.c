#include "tests/unit/convert/converted.h"

#include <fcntl.h>
#include <unistd.h>

#include "convert/run.h"
#include "tests/unit/test.h"

void save_tape(struct made_tape *tape)
{
    FILE *file = fopen("made.zst", "w");

    ck_assert_ptr_nonnull(file);
    made_tape_flush(tape, file);
    ck_assert_int_eq(fclose(file), 0);
}

static void run_conv(unsigned jobs)
{
    char *option = string_printf("-j%u", jobs);
    char *arguments[] = {"conv", option, "made.zst", NULL};
    int log = open("conv.log", O_WRONLY | O_CREAT | O_TRUNC, 0600), saved = dup(STDERR_FILENO);

    dup2(log, STDERR_FILENO);

    int status = convert_run(3, arguments);

    dup2(saved, STDERR_FILENO);
    close(saved);
    close(log);
    free(option);
    ck_assert_int_eq(status, 0);
}

static struct converted_sample sample_at(const struct profile *profile,
                                         const struct sample_block *block, size_t index)
{
    uint64_t *const *columns = block->columns;
    const struct profile_thread *thread = &profile->threads.items[columns[COLUMN_THREAD][index]];
    uint64_t stack = columns[COLUMN_STACK][index];
    const struct profile_frame *leaf = &profile->frames.items[profile->stacks.items[stack].frame];
    struct converted_sample sample = {
        columns[COLUMN_TIME][index] + 1,
        columns[COLUMN_CPU][index],
        columns[COLUMN_WEIGHT][index],
        columns[COLUMN_STATE][index],
        &profile->processes.items[thread->process],
        thread,
        profile->events.items[columns[COLUMN_EVENT][index]].name,
        profile->functions.items[leaf->function].name,
        .stack = (uint32_t)stack,
    };

    for (; stack; stack = profile->stacks.items[stack].caller)
        sample.depth++;
    return sample;
}

static int compare_samples(const void *left, const void *right)
{
    const struct converted_sample *a = left, *b = right;

    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->thread->tid, b->thread->tid);
}

struct converted convert_saved(unsigned jobs)
{
    struct converted converted = {0};
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct sample_block block = {0};
    struct profile_reader *reader;

    run_conv(jobs);
    ASSERT_OK(reader = profile_reader_open("made.profile", &converted.profile, &err));
    for (size_t i = 0; i < profile_reader_block_count(reader); i++) {
        ASSERT_OK(profile_reader_block(reader, i, ALL_COLUMNS, unpacker, &block, &err));
        for (size_t index = 0; index < block.count; index++)
            array_push(&converted.samples, sample_at(&converted.profile, &block, index));
    }
    array_sort(&converted.samples, compare_samples);
    converted.health = &converted.profile.recordings.items[1].health;
    sample_block_free(&block);
    chunk_unpacker_free(unpacker);
    profile_reader_free(reader);
    return converted;
}

struct converted convert_made(struct made_tape *tape)
{
    save_tape(tape);
    made_tape_free(tape);
    return convert_saved(2);
}

void converted_free(struct converted *converted)
{
    profile_free(&converted->profile);
    array_free(&converted->samples);
}
