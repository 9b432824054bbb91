/*
 * fleet HOSTS SAMPLES STACKS: writes host-N.profile for each host, with that many samples. All
 * draw on the same STACKS distinct stacks, a few of which are hot, as one service's would.
 */
#include <math.h>

#include "format/profile_file.h"
#include "format/support/console.h"
#include "format/support/hash.h"
#include "format/support/units.h"

enum { IMAGES = 20, THREADS = 64, CPUS = 64, STACKS_PER_FRAME = 5, FRAMES_PER_FUNCTION = 8 };

static uint64_t draw(uint64_t *state, uint64_t bound)
{
    return hash_pair(++*state, 0) % bound;
}

static void make_code(struct profile *profile, uint32_t stacks)
{
    uint32_t frames = stacks / STACKS_PER_FRAME + 1, functions = frames / FRAMES_PER_FUNCTION + 1;
    uint64_t state = 0;

    for (uint32_t i = 0; i < IMAGES; i++)
        array_add(&profile->images)->name = string_printf("libpart%u.so", i);
    for (uint32_t i = 0; i < functions; i++)
        array_push(&profile->functions,
                   (struct profile_function){string_printf("service::Part%u::handle_%u", i % 97, i),
                                             .image = 1 + i % IMAGES, .address = 256 * i});
    for (uint32_t i = 0; i < frames; i++)
        array_push(&profile->frames, (struct profile_frame){1 + i % functions, 16 * i});
    for (uint32_t i = 0; i < stacks; i++)
        array_push(&profile->stacks, (struct profile_stack){i - (uint32_t)draw(&state, i / 2 + 1),
                                                            1 + (uint32_t)draw(&state, frames)});
}

static void make_tasks(struct profile *profile)
{
    array_add(&profile->recordings)->health.complete = true;
    array_push(&profile->events, (struct profile_event){string_copy("cpu-clock"), true});
    array_push(&profile->processes,
               (struct profile_process){1, 100, .name = string_copy("service")});
    for (uint32_t i = 1; i <= THREADS; i++)
        array_push(&profile->threads,
                   (struct profile_thread){1, 100 + i, i, string_printf("worker-%u", i % 4)});
}

static void fill_block(struct sample_block *block, const struct profile *profile, uint64_t first,
                       uint64_t *state)
{
    block->count = 0;
    for (uint64_t i = first; i < MIN(profile->sample_count, first + SAMPLE_BLOCK_MAX); i++) {
        double rank = pow((double)draw(state, GIB) / (double)GIB, 4);

        sample_block_add(
            block, (uint64_t[COLUMN_END]){
                       [COLUMN_TIME] = i * NS_PER_MS / CPUS + draw(state, 4000),
                       [COLUMN_THREAD] = 1 + draw(state, THREADS),
                       [COLUMN_CPU] = i / 1000 % CPUS,
                       [COLUMN_STACK] = profile->stacks.count - 1 -
                                        (uint64_t)(rank * (double)(profile->stacks.count - 1)),
                       [COLUMN_EVENT] = 1,
                       [COLUMN_WEIGHT] = NS_PER_MS,
                   });
    }
}

static bool write_host(struct profile *profile, uint64_t host, struct error *err)
{
    struct profile_recording *recording = array_last(&profile->recordings);
    char *path = string_printf("host-%u.profile", (unsigned)host);
    struct profile_writer *writer = profile_writer_open(path, host, 0, err);
    struct chunk_packer *packer = chunk_packer_new(3);
    struct sample_block block = {0};
    struct buffer chunk = {0};
    uint64_t state = host << 40;
    uint32_t count = 0;
    bool ok = writer;

    free(recording->header.host);
    recording->header.host = string_printf("host-%u", (unsigned)host);
    recording->id = host;
    recording->health.samples = profile->sample_count;
    recording->end_ns = profile->sample_count * NS_PER_MS / CPUS;
    for (uint64_t first = 0; ok && first < profile->sample_count; first += SAMPLE_BLOCK_MAX) {
        fill_block(&block, profile, first, &state);
        chunk.size = 0;
        profile_writer_pack(writer, packer, count++, &block, &chunk);
        ok = profile_writer_put(writer, buffer_bytes(&chunk), err);
    }
    ok = ok && profile_writer_commit(writer, profile, count, 1, err);
    buffer_free(&chunk);
    sample_block_free(&block);
    chunk_packer_free(packer);
    profile_writer_free(writer);
    free(path);
    return ok;
}

int main(int argc, char **argv)
{
    struct profile profile = {0};
    struct error err = {0};
    uint64_t hosts = 0, stacks = 0;

    profile_init(&profile);

    bool ok = (argc == 4 || fail(&err, "usage: fleet HOSTS SAMPLES STACKS")) &&
              parse_number(argv[1], &hosts, &err) &&
              parse_number(argv[2], &profile.sample_count, &err) &&
              parse_number(argv[3], &stacks, &err);

    make_code(&profile, (uint32_t)stacks);
    make_tasks(&profile);
    for (uint64_t host = 1; ok && host <= hosts; host++)
        ok = write_host(&profile, host, &err);
    profile_free(&profile);
    return ok ? 0 : console_fail(&(struct console){"fleet"}, &err);
}
