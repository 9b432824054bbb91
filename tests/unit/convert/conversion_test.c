/* Small made-up tapes, each with one thing that is easy to get wrong. */
#include "format/support/units.h"
#include "tests/unit/convert/converted.h"
#include "tests/unit/test.h"

enum { CODE = 0x400000, SIZE = 0x1000 };

struct script {
    struct made_tape tape;
    struct buffer side_band, samples;
};

static struct record_origin at(uint64_t ms, uint32_t pid, uint32_t tid)
{
    return (struct record_origin){0, ms * NS_PER_MS, pid, tid};
}

static void begin(struct script *script)
{
    *script = (struct script){0};
    made_tape_init(&script->tape, CALL_GRAPH_NONE);
}

static void map(struct script *script, uint64_t ms, uint32_t pid, const char *path)
{
    struct tape_mapping mapping = made_mapping(path, CODE, SIZE, 0);

    made_mmap(&script->side_band, at(ms, pid, pid), &mapping);
}

static void run(struct script *script, uint64_t ms, uint32_t pid, const char *path)
{
    made_comm(&script->side_band, at(ms, pid, pid), strrchr(path, '/') + 1, true);
    map(script, ms, pid, path);
}

static void sample_in(struct script *script, struct record_origin origin, uint16_t mode)
{
    made_sample(&script->samples, origin, mode, (const uint64_t[]){CODE}, 1, CALL_GRAPH_NONE);
}

static void sample(struct script *script, uint64_t ms, uint32_t pid)
{
    sample_in(script, at(ms, pid, pid), PERF_RECORD_MISC_USER);
}

static void read_process(struct script *script, uint64_t ms, uint32_t pid, const char *path)
{
    struct tape_mapping mapping = made_mapping(path, CODE, SIZE, 0);
    struct tape_thread thread = {pid, strrchr(path, '/') + 1};

    made_tape_reading(&script->tape, &(struct tape_process){pid,
                                                            .before_ns = ms * NS_PER_MS,
                                                            ms * NS_PER_MS + 1000,
                                                            .name = thread.name,
                                                            (char *)path,
                                                            .threads = {&thread, 1},
                                                            {&mapping, 1}});
}

static void flush(struct script *script)
{
    made_tape_records(&script->tape, TAPE_SIDE_BAND, &script->side_band);
    made_tape_records(&script->tape, TAPE_SAMPLES, &script->samples);
}

static void end_segment(struct script *script, uint64_t ms)
{
    made_tape_header(&script->tape);
    flush(script);
    made_tape_close(&script->tape, ms * NS_PER_MS);
}

static struct converted finish(struct script *script, uint64_t ms)
{
    end_segment(script, ms);
    buffer_free(&script->side_band);
    buffer_free(&script->samples);
    return convert_made(&script->tape);
}

/* `expected` is "process/thread symbol" for each sample in turn, each followed by a comma. */
static void assert_samples(struct converted *converted, const char *expected)
{
    struct buffer found = {0};

    array_each (sample, &converted->samples)
        buffer_printf(&found, "%s/%s %s,", sample->process->name, sample->thread->name,
                      sample->symbol);
    ck_assert_str_eq(buffer_string(&found), expected);
    buffer_free(&found);
    converted_free(converted);
}

TEST(samples_without_a_mapping_each_keep_a_row_that_says_why)
{
    struct script script;

    begin(&script);
    made_tape_reading(&script.tape,
                      &(struct tape_process){2, .kernel_thread = true, .name = "kthreadd"});
    made_fork(&script.side_band, at(1, 50, 50), 2, 2);
    made_comm(&script.side_band, at(2, 50, 50), "kworker/0:1", false);
    run(&script, 1, 60, "/bin/qemu");
    sample_in(&script, at(10, 50, 50), PERF_RECORD_MISC_KERNEL);
    sample_in(&script, at(11, 0, 0), PERF_RECORD_MISC_KERNEL);
    sample_in(&script, at(12, 60, 60), PERF_RECORD_MISC_HYPERVISOR);
    sample_in(&script, at(13, 60, 60), PERF_RECORD_MISC_GUEST_KERNEL);
    sample_in(&script, at(14, 60, 60), PERF_RECORD_MISC_GUEST_USER);
    sample_in(&script, at(15, 60, UINT32_MAX), PERF_RECORD_MISC_USER);
    sample(&script, 16, 70);
    sample(&script, 17, 0);

    struct converted converted = finish(&script, 20);

    ck_assert_uint_eq(converted.health->idle_samples, 1);
    ck_assert_uint_eq(converted.health->sampled_ns, 7 * MADE_PERIOD_NS);
    assert_samples(&converted,
                   "kworker/0:1/kworker/0:1 [kernel symbols hidden],"
                   "[idle]/swapper [kernel symbols hidden],"
                   "qemu/qemu [hypervisor],qemu/qemu [guest kernel],qemu/qemu [guest user],"
                   "qemu/[exited] qemu+0x0,[unknown]/[unknown] [no mapping],"
                   "[outside the pid namespace]/[outside the pid namespace] [no mapping],");
}

TEST(a_sample_that_is_too_short_is_counted)
{
    struct script script;

    begin(&script);
    sample(&script, 5, 10);
    script.samples.size -= 8;
    script.samples.data[6] -= 8;

    struct converted converted = finish(&script, 20);

    assert_samples(&converted, "[exited]/[exited] [unreadable sample],");
}

TEST(a_snapshot_holds_back_only_to_the_last_exec_or_overlapping_mapping)
{
    struct script script;

    begin(&script);
    for (uint32_t pid = 10; pid <= 12; pid++)
        sample(&script, pid - 8, pid);
    run(&script, 6, 11, "/bin/new");
    map(&script, 6, 12, "/lib/new.so");
    read_process(&script, 10, 10, "/bin/old");
    read_process(&script, 10, 11, "/bin/new");
    read_process(&script, 10, 12, "/lib/new.so");

    struct converted converted = finish(&script, 20);

    assert_samples(&converted,
                   "old/old old+0x0,[unknown]/[unknown] [no mapping],new.so/new.so [no mapping],");
}

TEST(a_child_is_named_by_a_snapshot_of_its_parent_that_comes_after_it_ended)
{
    struct script script;

    begin(&script);
    made_fork(&script.side_band, at(2, 11, 11), 10, 10);
    made_fork(&script.side_band, at(3, 12, 12), 11, 11);
    sample(&script, 4, 12);
    read_process(&script, 10, 10, "/bin/server");

    struct converted converted = finish(&script, 20);

    assert_samples(&converted, "server/server server+0x0,");
}

TEST(children_share_their_names_only_with_those_that_inherit_the_same)
{
    struct script script;

    begin(&script);
    read_process(&script, 1, 10, "/bin/one");
    read_process(&script, 1, 20, "/bin/two");
    made_fork(&script.side_band, at(2, 11, 11), 10, 10);
    made_fork(&script.side_band, at(3, 12, 12), 10, 10);
    made_fork(&script.side_band, at(4, 21, 21), 20, 20);
    map(&script, 5, 10, "/lib/plugin");
    made_fork(&script.side_band, at(6, 13, 13), 10, 10);
    sample(&script, 10, 11);
    sample(&script, 11, 21);
    sample(&script, 12, 13);
    sample(&script, 13, 12);

    struct converted converted = finish(&script, 20);

    assert_samples(&converted, "one/one one+0x0,two/two two+0x0,one/one plugin+0x0,"
                               "one/one one+0x0,");
}

TEST(a_reading_that_an_exec_interrupted_is_not_believed)
{
    struct script script;
    struct record_origin during = {0, 10 * NS_PER_MS + 500, 10, 10};

    begin(&script);
    read_process(&script, 10, 10, "/bin/old");
    made_comm(&script.side_band, during, "new", true);
    sample(&script, 11, 10);

    struct converted converted = finish(&script, 20);

    assert_samples(&converted, "new/new [no mapping],");
}

TEST(a_sample_inside_exec_does_not_read_the_old_stack_by_the_new_mappings)
{
    const uint64_t chain[] = {UINT64_MAX << 31, PERF_CONTEXT_USER, CODE};
    struct tape_mapping vdso = made_mapping("[vdso]", CODE + SIZE, SIZE, 0);
    struct script script = {0};

    made_tape_init(&script.tape, CALL_GRAPH_FP);
    run(&script, 1, 10, "/bin/new");
    made_mmap(&script.side_band, at(3, 10, 10), &vdso);
    for (uint64_t ms = 2; ms <= 4; ms += 2)
        made_sample(&script.samples, at(ms, 10, 10), PERF_RECORD_MISC_KERNEL, chain, 3,
                    CALL_GRAPH_FP);

    struct converted converted = finish(&script, 20);

    ck_assert_uint_eq(converted.samples.items[0].depth, 2); /* [truncated], and the kernel */
    ck_assert_uint_eq(converted.samples.items[1].depth, 3);
    converted_free(&converted);
}

TEST(after_lost_side_band_only_what_a_snapshot_confirms_is_named)
{
    struct script script;

    begin(&script);
    run(&script, 1, 10, "/bin/stays");
    run(&script, 1, 11, "/bin/before");
    run(&script, 1, 12, "/bin/ends");
    array_push(&script.tape.totals.gaps, (struct tape_gap){10 * NS_PER_MS, 20 * NS_PER_MS});
    for (uint64_t ms = 5; ms < 30; ms += 10)
        for (uint32_t pid = 10; pid <= 12; pid++)
            sample(&script, ms, pid);
    read_process(&script, 30, 10, "/bin/stays");
    read_process(&script, 30, 11, "/bin/after");

    struct converted converted = finish(&script, 40);

    ck_assert_uint_eq(converted.health->doubts.count, 1);
    assert_samples(&converted,
                   "stays/stays stays+0x0,before/before before+0x0,ends/ends ends+0x0,"
                   "stays/stays stays+0x0,[unknown]/[unknown] [mapping in doubt],"
                   "ends/ends [mapping in doubt],"
                   "stays/stays stays+0x0,after/after after+0x0,ends/ends [mapping in doubt],");
}

TEST(a_missing_side_band_chunk_never_leaves_the_old_name)
{
    struct script script;

    begin(&script);
    run(&script, 1000, 10, "/bin/program");
    sample(&script, 1001, 10);
    flush(&script);
    map(&script, 9000, 10, "/lib/plugin.so");
    flush(&script);
    buffer_free(array_last(&script.tape.chunks));
    sample(&script, 9001, 10);

    struct converted converted = finish(&script, 10000);

    ck_assert(!converted.health->complete);
    ck_assert_uint_eq(converted.health->chunks_missing, 1);
    ck_assert_str_eq(converted.samples.items[1].symbol, "[mapping in doubt]");
    converted_free(&converted);
}

TEST(nothing_is_carried_over_a_segment_that_was_not_given)
{
    struct script script;

    begin(&script);
    run(&script, 1, 10, "/bin/program");
    sample(&script, 2, 10);
    end_segment(&script, 10);

    size_t kept = script.tape.chunks.count;

    map(&script, 11, 10, "/lib/plugin.so");
    end_segment(&script, 20);
    while (script.tape.chunks.count > kept)
        buffer_free(&script.tape.chunks.items[--script.tape.chunks.count]);
    sample(&script, 21, 10);

    struct converted converted = finish(&script, 30);

    ck_assert(!converted.health->complete);
    ck_assert_uint_eq(converted.health->files_missing, 1);
    assert_samples(&converted, "program/program program+0x0,program/program [mapping in doubt],");
}

static void sample_by(struct script *script, uint64_t ms, uint32_t tid, uint32_t cpu, uint64_t id)
{
    sample_in(script, (struct record_origin){id, ms * NS_PER_MS, 10, tid, cpu},
              PERF_RECORD_MISC_USER);
}

TEST(a_second_cover_is_dropped_with_all_its_copies_but_a_reused_tid_is_no_sign_of_one)
{
    struct script script;

    begin(&script);
    script.tape.header.method = ATTACH_INHERIT;
    script.tape.header.target_kind = TARGET_PIDS;
    run(&script, 1, 10, "/bin/server");
    for (uint32_t tid = 11; tid <= 13; tid++)
        made_fork(&script.side_band, at(2, 10, tid), 10, 10);
    sample_by(&script, 3, 11, 0, 21); /* the second cover, seen first */
    sample_by(&script, 4, 11, 0, 11);
    sample_by(&script, 5, 11, 1, 31); /* another CPU */
    sample_by(&script, 6, 12, 0, 21); /* a copy of the second cover */
    sample_by(&script, 7, 13, 0, 41);
    made_fork(&script.side_band, at(8, 10, 13), 10, 11);
    sample_by(&script, 9, 13, 0, 11);

    struct converted converted = finish(&script, 20);
    struct buffer times = {0};

    array_each (kept, &converted.samples)
        buffer_printf(&times, "%d", (int)(kept->time_ns / NS_PER_MS));
    ck_assert_str_eq(buffer_string(&times), "4579");
    ck_assert_uint_eq(converted.health->duplicates, 2);
    buffer_free(&times);
    converted_free(&converted);
}

static void switch_out(struct script *script, uint64_t ms, uint32_t pid, bool preempted)
{
    struct record_origin origin = at(ms, pid, pid);

    origin.id = MADE_OFF_CPU_ID;
    sample_in(script, origin, PERF_RECORD_MISC_USER);
    made_switch(&script->samples, origin,
                PERF_RECORD_MISC_SWITCH_OUT |
                    (preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0));
}

TEST(waits_are_paired_clipped_and_marked_unknown_across_a_loss)
{
    struct script script;
    struct buffer found = {0};

    begin(&script);
    made_tape_add_off_cpu(&script.tape);
    read_process(&script, 1, 10, "/bin/worker");
    read_process(&script, 1, 20, "/bin/sleeper");
    read_process(&script, 1, 30, "/bin/spinner");
    sample(&script, 2, 30);
    made_switch(&script.samples, at(5, 10, 10), 0);
    switch_out(&script, 10, 10, false);
    made_switch(&script.samples, at(30, 10, 10), 0);
    switch_out(&script, 40, 10, true);
    made_switch(&script.samples, at(43, 10, 10), 0);
    switch_out(&script, 50, 10, false);
    made_lost(&script.samples, at(55, 0, 0));
    made_switch(&script.samples, at(57, 10, 10), 0);
    /* A child's first run ends no wait, and its last switch begins none. */
    made_fork(&script.side_band, at(60, 11, 11), 10, 10);
    made_switch(&script.samples, at(61, 11, 11), 0);
    made_exit(&script.side_band, at(62, 11, 11));
    switch_out(&script, 63, 11, false);
    switch_out(&script, 90, 10, false);

    struct converted converted = finish(&script, 100);

    array_each (wait, &converted.samples)
        if (strcmp(wait->event, "off-cpu") == 0)
            buffer_printf(&found, "%u %c %d %s,", wait->thread->tid, "RBPU"[wait->state],
                          (int)((wait->weight + 1) / NS_PER_MS), wait -> symbol);
    ck_assert_str_eq(buffer_string(&found), "10 B 5 [waiting since before the recording],"
                                            "20 U 100 [waiting since before the recording],"
                                            "10 B 20 worker+0x0,10 P 3 worker+0x0,"
                                            "10 U 7 worker+0x0,10 B 10 worker+0x0,");
    ck_assert_uint_eq(converted.health->samples_unpaired, 1);
    buffer_free(&found);
    converted_free(&converted);
}
