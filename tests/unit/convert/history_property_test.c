/*
 * Made-up histories of fork, exec, mmap, rename, exit and pid reuse. The reference model plays them
 * in order, keeps every process's pages in a plain array, and notes the truth for each sample.
 */
#include <fcntl.h>
#include <inttypes.h>

#include "format/support/file.h"
#include "format/support/hash.h"
#include "format/support/units.h"
#include "tests/unit/convert/converted.h"
#include "tests/unit/test.h"

enum { CPUS = 64, FIRST_ID = 100, IDS = 24, PAGES = 12, PAGE = 0x1000, BASE = 0x400000 };
#define STEP_NS (50 * NS_PER_MS)

struct model_process {
    unsigned program; /* distinct for each fork and exec */
    const char *name, *executable;
    uint64_t started_ns;
    struct tape_mapping pages[PAGES];
};

struct truth {
    struct record_origin origin;
    unsigned program;
    const char *process, *thread, *symbol;
};

struct model {
    uint64_t seed, now_ns;
    uint32_t pid_of[IDS]; /* by tid; 0 if the id is free */
    const char *thread_names[IDS];
    struct model_process processes[IDS];
    unsigned serial;
    struct interner strings;
    struct buffer rings[2][CPUS]; /* side-band, samples */
    ARRAY(struct truth) truths;
    struct made_tape tape;
    uint64_t lossy_cpus; /* a bit for each CPU whose side-band is being dropped */
    struct buffer dropped;
};

static uint64_t below(struct model *model, uint64_t bound)
{
    return random_below(&model->seed, bound);
}

static const char *keep(struct model *model, char *text)
{
    const char *kept = interner_string(&model->strings, text);

    free(text);
    return kept;
}

static struct record_origin origin_of(struct model *model, size_t task)
{
    return (struct record_origin){0, model->now_ns++, model->pid_of[task],
                                  (uint32_t)(FIRST_ID + task), (uint32_t)below(model, CPUS)};
}

static struct buffer *side_band(struct model *model, struct record_origin origin)
{
    return model->lossy_cpus >> origin.cpu & 1 ? &model->dropped : &model->rings[0][origin.cpu];
}

static struct model_process *process_of(struct model *model, size_t task)
{
    return &model->processes[model->pid_of[task] - FIRST_ID];
}

static void map_file(struct model *model, size_t task, const char *path, bool on_record)
{
    size_t first = below(model, PAGES), count = 1 + below(model, MIN(PAGES - first, 5));
    uint64_t offset = below(model, 4) * PAGE;
    struct tape_mapping whole = made_mapping(path, BASE + first * PAGE, count * PAGE, offset);

    for (size_t i = 0; i < count; i++)
        process_of(model, task)->pages[first + i] =
            made_mapping(path, whole.start + i * PAGE, PAGE, offset + i * PAGE);
    for (uint64_t repeats = on_record ? 1 + below(model, 2) : 0; repeats; repeats--) {
        struct record_origin origin = origin_of(model, task);

        made_mmap(side_band(model, origin), origin, &whole);
    }
}

static void start_program(struct model *model, size_t task, bool on_record)
{
    struct model_process *process = process_of(model, task);
    const char *stem = below(model, 2) ? "p" : "-program-with-a-long-name";

    *process = (struct model_process){++model->serial, .started_ns = process->started_ns};
    process->name = keep(model, string_printf("%u%s", process->program, stem));
    process->executable = keep(model, string_printf("/nowhere/%s", process->name));
    model->thread_names[task] = keep(model, string_copy_n(process->name, 15));
    if (on_record) {
        struct record_origin origin = origin_of(model, task);

        made_comm(side_band(model, origin), origin, process->name, true);
    }
    map_file(model, task, process->executable, on_record);
}

static void end_task(struct model *model, size_t task)
{
    struct record_origin origin = origin_of(model, task);

    made_exit(side_band(model, origin), origin);
    model->pid_of[task] = 0;
}

static void end_other_threads(struct model *model, size_t leader)
{
    for (size_t task = 0; task < IDS; task++)
        if (task != leader && model->pid_of[task] == model->pid_of[leader])
            end_task(model, task);
}

static void fork_task(struct model *model, size_t parent, bool new_process)
{
    size_t child = below(model, IDS);

    if (model->pid_of[child])
        return;
    model->pid_of[child] = new_process ? (uint32_t)(FIRST_ID + child) : model->pid_of[parent];
    model->thread_names[child] = model->thread_names[parent];
    if (new_process) {
        model->processes[child] = *process_of(model, parent);
        model->processes[child].program = ++model->serial;
        model->processes[child].started_ns = model->now_ns - model->now_ns % (10 * NS_PER_MS);
    }

    struct record_origin origin = origin_of(model, child);

    made_fork(side_band(model, origin), origin, model->pid_of[parent],
              (uint32_t)(FIRST_ID + parent));
}

static void take_sample(struct model *model, size_t task)
{
    const struct model_process *process = process_of(model, task);
    const struct tape_mapping *page = &process->pages[below(model, PAGES)];
    uint64_t within = below(model, 2) * (PAGE - 1);
    uint64_t address = BASE + (uint64_t)(page - process->pages) * PAGE + within;
    struct truth truth = {origin_of(model, task), process->program, process->name,
                          model->thread_names[task], "[no mapping]"};

    if (page->path)
        truth.symbol = keep(model, string_printf("%s+0x%" PRIx64, strrchr(page->path, '/') + 1,
                                                 page->file_offset + within));
    made_sample(&model->rings[1][truth.origin.cpu], truth.origin, PERF_RECORD_MISC_USER, &address,
                1, CALL_GRAPH_NONE);
    array_push(&model->truths, truth);
}

static void take_snapshot(struct model *model)
{
    for (size_t leader = 0; leader < IDS; leader++) {
        const struct model_process *process = &model->processes[leader];
        struct tape_process reading = {(uint32_t)(FIRST_ID + leader),
                                       .started_ns = process->started_ns,
                                       model->now_ns,
                                       model->now_ns + 1,
                                       .name = (char *)model->thread_names[leader],
                                       (char *)process->executable};

        if (model->pid_of[leader] != reading.pid)
            continue;
        for (size_t task = 0; task < IDS; task++)
            if (model->pid_of[task] == reading.pid)
                array_push(&reading.threads,
                           (struct tape_thread){(uint32_t)(FIRST_ID + task),
                                                (char *)model->thread_names[task]});
        for (size_t page = 0; page < PAGES; page++)
            if (process->pages[page].path)
                array_push(&reading.mappings, process->pages[page]);
        made_tape_reading(&model->tape, &reading);
        array_free(&reading.threads);
        array_free(&reading.mappings);
    }
    model->now_ns += 2;
}

static void step(struct model *model)
{
    size_t task = below(model, IDS);

    while (!model->pid_of[task])
        task = (task + 1) % IDS;

    size_t leader = model->pid_of[task] - FIRST_ID;
    uint64_t action = below(model, 12);

    model->now_ns += STEP_NS;
    if (action < 4) {
        fork_task(model, task, action < 2);
    } else if (action < 7) {
        map_file(model, task, keep(model, string_printf("/nowhere/lib%u.so", ++model->serial)),
                 true);
    } else if (action < 8) {
        struct record_origin origin = origin_of(model, task);

        model->thread_names[task] = keep(model, string_printf("t %u", ++model->serial));
        made_comm(side_band(model, origin), origin, model->thread_names[task], false);
    } else if (action < 9) {
        end_other_threads(model, leader);
        start_program(model, leader, true);
    } else if (task != 0) {
        if (task == leader)
            end_other_threads(model, leader);
        end_task(model, task);
    }
    for (size_t other = 0; other < IDS; other++)
        if (model->pid_of[other] && (other == task || below(model, 2)))
            take_sample(model, other);
}

static void model_init(struct model *model, int seed)
{
    *model = (struct model){(uint64_t)seed, 1};
    made_tape_init(&model->tape, CALL_GRAPH_NONE);
    made_tape_header(&model->tape);
    for (size_t task = 0; task < 4; task++) {
        model->pid_of[task] = (uint32_t)(FIRST_ID + task);
        start_program(model, task, false);
        map_file(model, task, "/nowhere/libc.so", false);
    }
}

static void model_free(struct model *model)
{
    for (size_t cpu = 0; cpu < CPUS; cpu++) {
        buffer_free(&model->rings[0][cpu]);
        buffer_free(&model->rings[1][cpu]);
    }
    buffer_free(&model->dropped);
    array_free(&model->truths);
    interner_free(&model->strings);
    made_tape_free(&model->tape);
}

/* Runs of records leave the rings in any order, into chunks of any size. */
static void deal(struct model *model, enum tape_kind kind)
{
    struct cursor rings[CPUS];
    struct buffer chunk = {0};
    struct kernel_record record;
    size_t left = 0;

    for (size_t cpu = 0; cpu < CPUS; cpu++) {
        rings[cpu] = cursor_over(buffer_bytes(&model->rings[kind == TAPE_SAMPLES][cpu]));
        left += rings[cpu].size;
    }
    while (left) {
        struct cursor *ring = &rings[below(model, CPUS)];
        size_t start = ring->offset;

        for (uint64_t run = below(model, 20); run && kernel_record_next(ring, &record); run--)
            continue;
        if (ring->offset > start)
            buffer_put(&chunk, ring->data + start, ring->offset - start);
        left -= ring->offset - start;
        if (!left || below(model, 16) == 0)
            made_tape_records(&model->tape, kind, &chunk);
    }
    buffer_free(&chunk);
}

static void save(struct model *model)
{
    deal(model, TAPE_SIDE_BAND);
    deal(model, TAPE_SAMPLES);
    made_tape_close(&model->tape, model->now_ns);
    for (size_t i = model->tape.chunks.count; i > 0; i--) {
        struct buffer original = model->tape.chunks.items[i - 1], repeat = {0};

        buffer_put(&repeat, original.data, below(model, 4) ? 0 : original.size);
        array_push(&model->tape.chunks, repeat);
    }
    for (size_t i = model->tape.chunks.count; i > 1; i--) {
        struct buffer *a = &model->tape.chunks.items[i - 1], swapped = *a;
        struct buffer *b = &model->tape.chunks.items[below(model, i)];

        *a = *b;
        *b = swapped;
    }
    save_tape(&model->tape);
}

static void assert_same(const char *what, size_t index, const char *found, const char *expected)
{
    /* A passing ck_assert costs a write to the runner. */
    if (strcmp(found, expected) != 0)
        ck_abort_msg("sample %zu has the %s '%s', not '%s'", index, what, found, expected);
}

static void assert_exact(const struct model *model, const struct converted *converted)
{
    struct id_map row_by_program = {0}, program_by_row = {0};

    ck_assert_uint_eq(converted->samples.count, model->truths.count);
    ck_assert(converted->health->complete);
    for (size_t i = 0; i < model->truths.count; i++) {
        const struct converted_sample *sample = &converted->samples.items[i];
        const struct truth *truth = &model->truths.items[i];
        uint32_t row = sample->thread->process;

        assert_same("symbol", i, sample->symbol, truth->symbol);
        assert_same("process", i, sample->process->name, truth->process);
        assert_same("thread", i, sample->thread->name, truth->thread);
        if (sample->time_ns != truth->origin.time_ns || sample->cpu != truth->origin.cpu ||
            sample->process->pid != truth->origin.pid || sample->thread->tid != truth->origin.tid)
            ck_abort_msg("sample %zu has another time, CPU, pid or tid", i);
        if ((id_map_get(&row_by_program, truth->program, 0) ?: row) != row ||
            (id_map_get(&program_by_row, row, 0) ?: truth->program) != truth->program)
            ck_abort_msg("sample %zu: processes were joined or split", i);
        id_map_set(&row_by_program, truth->program, 0, row);
        id_map_set(&program_by_row, row, 0, truth->program);
    }
    id_map_free(&row_by_program);
    id_map_free(&program_by_row);
}

TEST_EACH(any_dealing_of_any_history_gives_what_the_model_gives, 40)
{
    static const unsigned job_counts[] = {1, 2, 7};
    struct model model;
    struct buffer first = {0}, later = {0};

    model_init(&model, _i);
    /* The snapshot is read after sampling has begun. */
    for (size_t task = 0; task < 4; task++)
        take_sample(&model, task);
    take_snapshot(&model);
    /* Every tenth is long enough for several threads to share. */
    for (int i = 0; i < (_i % 10 ? 400 : 8000); i++) {
        step(&model);
        if (below(&model, 150) == 0)
            take_snapshot(&model);
    }
    save(&model);
    for (size_t i = 0; i < COUNT_OF(job_counts); i++) {
        struct converted converted = convert_saved(job_counts[i]);

        assert_exact(&model, &converted);
        converted_free(&converted);
        ck_assert(read_file_at(AT_FDCWD, "made.profile", SIZE_MAX, i ? &later : &first));
        ck_assert(!i || bytes_equal(buffer_bytes(&first), buffer_bytes(&later)));
    }
    buffer_free(&first);
    buffer_free(&later);
    model_free(&model);
}

static void end_loss(struct model *model)
{
    for (uint32_t cpu = 0; cpu < CPUS; cpu++)
        if (model->lossy_cpus >> cpu & 1)
            made_lost(&model->rings[0][cpu],
                      (struct record_origin){.time_ns = model->now_ns++, .cpu = cpu});
    model->lossy_cpus = 0;
}

TEST_EACH(lost_side_band_and_a_late_snapshot_cost_names_but_never_change_one, 60)
{
    struct model model;
    size_t named = 0, nameable = 0;

    model_init(&model, 1000 + _i);
    for (int i = 0; i < 600; i++) {
        uint64_t loss_began_ns = model.now_ns;

        if (i % 150 == 100) {
            model.lossy_cpus = random_u64(&model.seed);
            for (int lossy = 0; lossy < 20; lossy++)
                step(&model);
            end_loss(&model);
            /* The recorder reports gaps too, unless it is killed first. */
            if (_i % 2)
                array_push(&model.tape.totals.gaps,
                           (struct tape_gap){loss_began_ns, model.now_ns - 1});
        }
        step(&model);
        if (i % 50 == 10)
            take_snapshot(&model);
    }
    save(&model);

    struct converted converted = convert_saved(2);

    ck_assert_uint_eq(converted.samples.count, model.truths.count);
    ck_assert_uint_gt(converted.health->doubts.count, 0);
    for (size_t i = 0; i < model.truths.count; i++) {
        const char *symbol = converted.samples.items[i].symbol;

        nameable += model.truths.items[i].symbol[0] != '[';
        named += symbol[0] != '[';
        if (symbol[0] != '[')
            assert_same("symbol", i, symbol, model.truths.items[i].symbol);
    }
    /* From LOST records alone, a gap reaches back to the last record of the quietest CPU. */
    ck_assert_uint_gt(named, nameable * (_i % 2 ? 70 : 10) / 100);
    converted_free(&converted);
    model_free(&model);
}
