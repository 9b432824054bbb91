/* Made-up histories of a host with few pids, through simulated rings, the pump and its filter. */
#include <pthread.h>

#include "record/pump/pump.h"
#include "tests/unit/record/simulated_rings.h"
#include "tests/unit/test.h"

enum { CPUS = 8, PIDS = 24, INIT = 1, ROOT = 2, STEPS = 20000, STEP_NS = 150000 };

struct process {
    bool alive, member;
    uint32_t parent_pid;
    uint64_t started_ns;
};

enum verdict { OF_STRANGER, OF_MEMBER, OF_ROOT };

/* Each step writes one record, which its time identifies. */
struct world {
    uint64_t random, output_random;
    struct process processes[PIDS];
    struct simulated_ring samples[CPUS], side_band[CPUS];
    size_t steps;
    uint8_t verdicts[STEPS], copies[STEPS];
    uint64_t samples_written, samples_kept;

    unsigned steps_within_round; /* at most, at each of the pump's calls */
    unsigned refusal_percent;
    uint64_t room[1024];
    struct tape_header header;
    struct tape_totals totals;
    struct pid_filter *filter;
    struct pump *pump;
};

static uint64_t time_of(size_t step)
{
    return NS_PER_S + step * STEP_NS;
}

static uint32_t pick_pid(struct world *world)
{
    return 1 + (uint32_t)random_below(&world->random, PIDS - 1);
}

static void write_task(struct world *world, uint32_t type, uint32_t pid, uint32_t tid,
                       struct record_origin origin)
{
    uint64_t body[] = {task_word(pid, origin.pid), task_word(tid, origin.tid), origin.time_ns};

    simulated_ring_write_other(&world->side_band[origin.cpu], type, 0, body, sizeof body, origin);
}

static void end_process(struct world *world, struct record_origin origin)
{
    write_task(world, PERF_RECORD_EXIT, origin.pid, origin.pid, origin);
    world->processes[origin.pid].alive = false;
    for (uint32_t pid = 1; pid < PIDS; pid++)
        if (world->processes[pid].parent_pid == origin.pid)
            world->processes[pid].parent_pid = INIT;
}

static void step(struct world *world)
{
    uint32_t pid, other = pick_pid(world), cpu = (uint32_t)random_below(&world->random, CPUS);
    uint64_t action = random_below(&world->random, 10);

    while (!world->processes[pid = pick_pid(world)].alive)
        continue;

    struct record_origin origin = {.time_ns = time_of(world->steps), pid, pid, cpu};
    bool member = world->processes[pid].member, is_free = !world->processes[other].alive;
    enum verdict verdict = pid == ROOT ? OF_ROOT : member ? OF_MEMBER : OF_STRANGER;

    if (action < 3 && is_free) {
        world->processes[other] = (struct process){true, member, pid, origin.time_ns};
        write_task(world, PERF_RECORD_FORK, other, other, origin);
        verdict = member ? OF_MEMBER : OF_STRANGER;
    } else if (action == 3 && is_free) {
        write_task(world, PERF_RECORD_FORK, pid, other, origin);
    } else if (action > 3 && action < 6 && pid > ROOT) {
        end_process(world, origin);
    } else if (action == 6) {
        uint64_t body[] = {task_word(pid, pid), 'x'};

        simulated_ring_write_other(&world->side_band[cpu], PERF_RECORD_COMM,
                                   PERF_RECORD_MISC_COMM_EXEC, body, sizeof body, origin);
    } else {
        /* The idle task, and a task that has given up its pid. */
        if (action == 7 && is_free) {
            origin.pid = origin.tid = other % 2 ? 0 : UINT32_MAX;
            verdict = OF_STRANGER;
        }
        simulated_ring_write_sample(&world->samples[cpu], origin);
        world->samples_written++;
    }
    world->verdicts[world->steps] = verdict;
    __atomic_store_n(&world->steps, world->steps + 1, __ATOMIC_RELEASE);
}

static void advance(struct world *world, uint64_t max_steps)
{
    for (uint64_t left = random_below(&world->random, max_steps + 1); left && world->steps < STEPS;
         left--)
        step(world);
}

static void *reserve(void *context, enum tape_kind kind UNUSED, size_t size UNUSED)
{
    struct world *world = context;

    if (world->steps_within_round && random_below(&world->output_random, 8) == 0)
        advance(world, world->steps_within_round);
    return random_below(&world->output_random, 100) < world->refusal_percent ? NULL : world->room;
}

static void commit(void *context, enum tape_kind kind UNUSED, const struct kernel_record *record,
                   const struct record_origin *origin, const struct tape_event *event)
{
    struct world *world = context;

    if (record->type != PERF_RECORD_LOST)
        world->copies[(origin->time_ns - time_of(0)) / STEP_NS]++;
    world->samples_kept += event != NULL;
}

static void read_processes(const struct world *world, process_stat_array *table)
{
    for (uint32_t pid = 1; pid < PIDS; pid++) {
        const struct process *process = &world->processes[pid];
        uint64_t ticks = process->started_ns / PROC_TICK_NS;

        if (process->alive)
            array_push(table,
                       (struct process_stat){pid, process->parent_pid, ticks, ticks * PROC_TICK_NS,
                                             time_of(world->steps) - 1});
    }
}

static struct world *world_new(uint64_t seed, size_t ring_bytes)
{
    struct world *world = NEW(struct world);
    struct tape_event *event = array_add(&world->header.events);

    world->random = seed;
    world->output_random = ~seed;
    world->processes[INIT] = (struct process){.alive = true};
    world->processes[ROOT] = (struct process){true, true, INIT};
    event->sample_type = RECORD_SAMPLE_START;
    array_push(&event->ids, SIMULATED_EVENT_ID);
    world->header.start_ns = time_of(0);
    world->filter = pid_filter_new();
    pid_filter_add(world->filter, ROOT);
    world->pump = pump_new(&world->header, world->filter, NULL, &world->totals,
                           &(struct pump_hooks){world, reserve, commit});
    for (int cpu = 0; cpu < CPUS; cpu++) {
        world->samples[cpu] = simulated_ring_new(ring_bytes);
        world->side_band[cpu] = simulated_ring_new(ring_bytes);
        pump_add_cpu(world->pump, world->samples[cpu].ring, world->side_band[cpu].ring);
    }
    return world;
}

static void world_free(struct world *world)
{
    for (int cpu = 0; cpu < CPUS; cpu++) {
        simulated_ring_free(&world->samples[cpu]);
        simulated_ring_free(&world->side_band[cpu]);
    }
    pump_free(world->pump);
    pid_filter_free(world->filter);
    wire_free(&tape_header_schema, &world->header);
    wire_free(&tape_totals_schema, &world->totals);
    free(world);
}

/* The host lives on while the table of processes is on its way. */
static struct pump_outcome whole_round(struct world *world)
{
    struct pump_outcome outcome = pump_round(world->pump);
    process_stat_array table = {0};

    if (!outcome.needs_table)
        return outcome;
    advance(world, world->steps_within_round);
    read_processes(world, &table);
    advance(world, world->steps_within_round);
    outcome = pump_resume_round(world->pump, &table);
    array_free(&table);
    return outcome;
}

static void run(struct world *world, uint64_t max_steps_between_rounds)
{
    while (world->steps < STEPS) {
        advance(world, max_steps_between_rounds);
        whole_round(world);
    }
    world->refusal_percent = 0;
    ck_assert(!whole_round(world).blocked);
}

static void assert_exactly_the_members(const struct world *world)
{
    size_t members = 0;

    for (size_t i = 0; i < STEPS; i++) {
        if (world->copies[i] != (world->verdicts[i] != OF_STRANGER))
            ck_abort_msg("step %zu, of kind %d, came %d times", i, world->verdicts[i],
                         world->copies[i]);
        members += world->verdicts[i] == OF_MEMBER;
    }
    ck_assert_uint_gt(members, STEPS / 20);
    ck_assert_uint_eq(world->samples_kept + world->totals.samples_filtered, world->samples_written);
    ck_assert_uint_eq(world->totals.gaps.count, 0);
}

TEST_EACH(tape_has_all_of_the_family_and_nothing_else, 24)
{
    struct world *world = world_new((uint64_t)_i, 256 * KIB);

    world->steps_within_round = _i % 2 ? 12 : 0;
    world->refusal_percent = _i % 3 ? 0 : 2;
    run(world, _i < 12 ? 10 : 300);
    assert_exactly_the_members(world);
    pump_round(world->pump);
    ck_assert_uint_eq(pid_filter_backlog(world->filter), 0);
    world_free(world);
}
END_TEST

static void *play_kernel(void *context)
{
    for (struct world *world = context; world->steps < STEPS;)
        step(world);
    return NULL;
}

TEST_EACH(rings_may_be_written_at_any_point_of_a_round, 8)
{
    struct world *world = world_new((uint64_t)_i, 256 * KIB);
    pthread_t kernel;

    ck_assert_int_eq(pthread_create(&kernel, NULL, play_kernel, world), 0);
    while (__atomic_load_n(&world->steps, __ATOMIC_ACQUIRE) < STEPS)
        pump_round(world->pump);
    pthread_join(kernel, NULL);
    pump_round(world->pump);
    assert_exactly_the_members(world);
    world_free(world);
}
END_TEST

TEST_EACH(lost_forks_let_no_stranger_in_and_the_counts_add_up, 48)
{
    struct world *world = world_new((uint64_t)_i, 8 * KIB);
    uint64_t samples_lost = 0, side_band_lost = 0, root_records = 0, root_copies = 0;

    world->steps_within_round = _i % 2 ? 12 : 0;
    world->refusal_percent = _i % 3 ? 0 : 1;
    run(world, _i < 24 ? 4000 : 8000);
    for (int cpu = 0; cpu < CPUS; cpu++) {
        samples_lost += world->samples[cpu].lost;
        side_band_lost += world->side_band[cpu].lost;
        if (world->samples[cpu].unreported)
            ck_assert(pump_may_miss_loss(world->pump, (size_t)cpu, TAPE_SAMPLES));
    }
    pump_settle_losses(world->pump, samples_lost, side_band_lost);
    for (size_t i = 0; i < STEPS; i++) {
        if (world->copies[i] > (world->verdicts[i] != OF_STRANGER))
            ck_abort_msg("step %zu, of kind %d, came %d times", i, world->verdicts[i],
                         world->copies[i]);
        root_records += world->verdicts[i] == OF_ROOT;
        root_copies += world->verdicts[i] == OF_ROOT && world->copies[i];
    }
    ck_assert_uint_gt(side_band_lost, 0);
    ck_assert(world->totals.descendants_in_doubt);
    ck_assert(pid_filter_admits(world->filter, ROOT, UINT64_MAX));
    ck_assert_uint_gt(root_copies, root_records / 10);
    ck_assert_uint_eq(world->samples_kept + world->totals.samples_filtered +
                          world->totals.samples_lost,
                      world->samples_written);
    world_free(world);
}
END_TEST

TEST(a_fork_seen_before_its_parents_is_judged_again)
{
    struct pid_filter *filter = pid_filter_new();

    pid_filter_add(filter, 10);
    pid_filter_note_fork(filter, 12, 11, 200);
    pid_filter_judge(filter);
    ck_assert(!pid_filter_admits(filter, 12, 300));
    pid_filter_settle(filter);
    pid_filter_note_fork(filter, 11, 10, 100);
    pid_filter_judge(filter);
    ck_assert(pid_filter_admits(filter, 12, 300));
    ck_assert(!pid_filter_admits(filter, 12, 199));
    pid_filter_free(filter);
}
END_TEST

TEST(a_command_is_a_member_from_its_first_exec)
{
    struct pid_filter *filter = pid_filter_new();

    pid_filter_await_exec(filter, 10);
    pid_filter_note_exec(filter, 9, 50);
    pid_filter_note_exec(filter, 10, 100);
    pid_filter_note_fork(filter, 10, 1, 200);
    pid_filter_note_exec(filter, 10, 300);
    pid_filter_judge(filter);
    ck_assert(!pid_filter_admits(filter, 9, 60));
    ck_assert(!pid_filter_admits(filter, 10, 99));
    ck_assert(pid_filter_admits(filter, 10, 100));
    ck_assert(!pid_filter_admits(filter, 10, 400));
    pid_filter_free(filter);
}
END_TEST
