/* The kinds of waits, who is idle, and the views of single waits and of wakers. */
#include <elf.h>

#include "format/wait.h"
#include "tests/unit/report/made_up.h"

#define LIBC "libc.so.6!"
#define KERNEL "[kernel]!"
#define IN_FUTEX ";" KERNEL "do_futex;" KERNEL "schedule"
#define IN_MUTEX ";" LIBC "pthread_mutex_lock;" LIBC "__lll_lock_wait" IN_FUTEX
#define IN_CONDITION ";" LIBC "pthread_cond_wait" IN_FUTEX
#define IN_PIPE ";" LIBC "read;" KERNEL "anon_pipe_read"
#define IN_POLL ";" LIBC "poll;" KERNEL "do_sys_poll"
#define IN_EPOLL ";" LIBC "epoll_wait;" KERNEL "ep_poll"
#define IN_SLEEP ";" LIBC "usleep;" KERNEL "do_nanosleep"

enum { BOTH_ENDS = WAIT_IS_OPEN | WAIT_BEGAN_EARLIER };

struct made_wait {
    uint32_t thread; /* a row: 1 is the first, and each new one is added */
    uint64_t start_ms, length_ms;
    const char *stack;
    enum waker_type waker;
    uint32_t waker_thread;
    const char *waker_stack;
    uint64_t flags, weight_ms, syscall;
    bool is_ready;
};

static struct made_up *begin_waits(void)
{
    struct made_up *made_up = made_up_new();

    enter_empty_folder();
    made_up_event(made_up, "off-cpu");
    made_up_recording(made_up)->header.machine = EM_X86_64;
    return made_up;
}

static void add_wait(struct made_up *made_up, struct made_wait wait)
{
    static const char *const names[] = {"", "server", "second", "third", "fourth", "fifth"};
    struct sample_block *samples = &made_up->samples;
    uint64_t *next = made_up->next, waker_stack = 0;

    for (size_t row; (row = made_up->profile.threads.count) <= MAX(wait.thread, wait.waker_thread);)
        made_up_thread(made_up, 99 + (uint32_t)row, names[row]);
    if (wait.waker_stack) {
        made_up_samples(made_up, 0, wait.waker_stack);
        waker_stack = next[COLUMN_STACK];
    }
    next[COLUMN_THREAD] = wait.thread;
    next[COLUMN_TIME] = wait.start_ms * NS_PER_MS;
    next[COLUMN_WEIGHT] = (wait.weight_ms ?: wait.length_ms) * NS_PER_MS;
    next[COLUMN_STATE] = wait.is_ready ? STATE_PREEMPTED : STATE_BLOCKED;
    made_up_samples(made_up, 1, wait.stack);
    sample_block_set_field(samples, WAIT_FIELD_FLAGS, wait.flags);
    sample_block_set_field(samples, WAIT_FIELD_WAKER, wait.waker);
    sample_block_set_field(samples, WAIT_FIELD_WAKER_THREAD, wait.waker_thread);
    sample_block_set_field(samples, WAIT_FIELD_WAKER_STACK, waker_stack);
    sample_block_set_field(samples, WAIT_FIELD_LENGTH,
                           wait.weight_ms ? wait.length_ms * NS_PER_MS : 0);
    sample_block_set_field(samples, WAIT_FIELD_SYSCALL, wait.syscall);
}

static const char *text_at(json_t *root, const char *path)
{
    return json_string_value(json_at(root, path));
}

TEST_EACH(a_kind_comes_from_the_outermost_kernel_frame_or_the_system_call, 12)
{
    static const struct {
        const char *stack, *kind;
        uint64_t syscall;
    } cases[] = {
        {"main" IN_MUTEX, "lock"},
        {"main" IN_PIPE ";" KERNEL "mutex_lock", "pipe"},
        {"main" IN_PIPE ";" KERNEL "handle_mm_fault;" KERNEL "io_schedule", "fault"},
        {"main;" KERNEL "__arm64_sys_fdatasync;" KERNEL "down_read", "disk"},
        {"main;" KERNEL "vfs_read;" KERNEL "sock_read_iter.isra.0", "network"},
        {"main;" KERNEL "__se_sys_clock_nanosleep", "sleep"},
        {"main" IN_EPOLL, "poll"},
        {"main;" LIBC "__pthread_clockjoin_ex" IN_FUTEX, "child"},
        {"main;libjvm.so!JVM_Sleep" IN_CONDITION, "sleep"},
        {"main;" KERNEL "[kernel symbols hidden]", "child", 1 + 61},
        {"main;" KERNEL "[kernel symbols hidden]", "other", 1 + 0},
        {"main;do_futex;pipe_read", "other"},
    };
    struct made_up *made_up = begin_waits();

    add_wait(made_up, (struct made_wait){1, 0, 5, cases[_i].stack, .syscall = cases[_i].syscall});
    made_up_write(made_up, "data.profile");
    ck_assert_str_eq(text_at(rpt_json("--waits"), "rows.0.kind"), cases[_i].kind);
}

TEST_EACH(only_a_thread_that_waits_for_work_is_idle, 15)
{
    static const struct {
        const char *stack;
        enum waker_type waker;
        unsigned flags, threads;
        bool idle;
    } cases[] = {
        {"work" IN_CONDITION, WAKER_UNKNOWN, BOTH_ENDS, 1, true},
        {"work" IN_CONDITION, WAKER_TIMER, 0, 1, true},
        {"work" IN_CONDITION, WAKER_OTHER_PROCESS, 0, 1, false},
        {"work" IN_CONDITION, WAKER_OTHER_PROCESS, 0, 3, true},
        {"libjvm.so!VMThread::run" IN_CONDITION, WAKER_OTHER_PROCESS, 0, 1, true},
        {"[truncated]![truncated]" IN_CONDITION, WAKER_OTHER_PROCESS, 0, 1, false},
        {"work" IN_MUTEX, WAKER_UNKNOWN, BOTH_ENDS, 3, false},
        {"work" IN_EPOLL, WAKER_INTERRUPT, 0, 1, true},
        {"work;LockAcquire" IN_EPOLL, WAKER_UNKNOWN, BOTH_ENDS, 1, false},
        {"work;read_clock;unblock" IN_EPOLL, WAKER_INTERRUPT, 0, 1, true},
        {"work;query" IN_POLL, WAKER_INTERRUPT, 0, 3, false},
        {"work" IN_POLL, WAKER_TIMER, 0, 1, true},
        {"work" IN_PIPE, WAKER_UNKNOWN, BOTH_ENDS, 1, false},
        {"work" IN_SLEEP, WAKER_TIMER, 0, 1, true},
        {"work;" KERNEL "vfs_fsync", WAKER_UNKNOWN, BOTH_ENDS, 3, false},
    };
    struct made_up *made_up = begin_waits();

    add_wait(made_up, (struct made_wait){1, 0, 20, "main;stall" IN_MUTEX});
    for (uint32_t i = 0; i < cases[_i].threads; i++)
        add_wait(made_up, (struct made_wait){2 + i, 0, 900, cases[_i].stack, cases[_i].waker,
                                             .flags = cases[_i].flags});
    made_up_write(made_up, "data.profile");

    json_t *json = rpt_json("--waits");

    ck_assert_uint_eq(json_array_size(json_at(json, "rows")), 1 + cases[_i].threads);
    ck_assert_str_eq(text_at(json, "rows.0.thread"), cases[_i].idle ? "server" : "second");
    ck_assert_int_eq(!strstr(rpt_rows("--threads --event off-cpu"), "second"), cases[_i].idle);
    ASSERT_CONTAINS(rpt_rows("--threads --event off-cpu --idle"), "second");
}

TEST(a_wait_inside_a_job_is_not_idle_though_it_is_of_the_same_sort)
{
    struct made_up *made_up = begin_waits();

    for (uint32_t thread = 1; thread <= 3; thread++) {
        for (uint64_t ms = 0; ms < 300; ms += 100) {
            add_wait(made_up, (struct made_wait){thread, ms, 1, "work" IN_CONDITION});
            add_wait(made_up,
                     (struct made_wait){thread, ms + 1, 99, "work;job;borrow" IN_CONDITION});
        }
    }
    made_up_write(made_up, "data.profile");
    ck_assert_str_eq(rpt_rows("--symbols --event off-cpu"), "9 100.00 891ms 891ms 0 server borrow");
}

TEST(where_all_is_idle_all_is_shown)
{
    struct made_up *made_up = begin_waits();

    add_wait(made_up, (struct made_wait){1, 0, 900, "main" IN_EPOLL});
    made_up_write(made_up, "data.profile");
    ASSERT_CONTAINS(rpt_rows("--symbols --event off-cpu"), "900ms");
    ck_assert_str_eq(rpt_rows("--symbols --event off-cpu --no-idle"), "");
}

/* The first waits for the second, which waits for the third, which was running. */
static void write_chain(const char *path, uint64_t scale)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 7, "main;compute");
    made_up_event(made_up, "off-cpu");
    add_wait(made_up, (struct made_wait){1, 10 * scale, 100 * scale, "main;order" IN_MUTEX,
                                         WAKER_THREAD, 2, "flush;" LIBC "unlock" IN_FUTEX});
    add_wait(made_up, (struct made_wait){2, 20 * scale, 80 * scale, "flush;await" IN_PIPE,
                                         WAKER_THREAD, 3, "log;" LIBC "write"});
    add_wait(made_up, (struct made_wait){3, 0, 25 * scale, "log", .is_ready = true,
                                         .flags = WAIT_IS_THROTTLED});
    made_up_write(made_up, path);
}

TEST(a_chain_is_followed_to_its_start_whatever_the_filter)
{
    enter_empty_folder();
    write_chain("data.profile", 1);
    ck_assert_str_eq(rpt_rows("--waits --tid 100"),
                     "0.010s 100ms lock 100 server pthread_mutex_lock < order < main|"
                     "by 101 second unlock < flush|80.0ms pipe 101 second read < await < flush|"
                     "by 102 third write < log");

    json_t *row = json_at(rpt_json("--wakers --wait-kind LOCK,disk"), "rows.0");

    ck_assert_str_eq(text_at(row, "waker_symbol"), "flush");
    ck_assert_str_eq(text_at(row, "chain.1"), "third");
    ck_assert_str_eq(text_at(row, "origin_kind"), "running");
    ASSERT_CONTAINS(run_rpt("--waits --format csv").out, ",\"main;order;pthread_mutex_lock\",");
    ASSERT_CONTAINS(run_rpt("--waits").out, "cpu 25.0 ms (25.0 ms throttled by a cgroup)");
}

TEST(wakers_are_rows_of_the_merged_profile)
{
    enter_empty_folder();
    write_chain("a.profile", 1);
    write_chain("b.profile", 2);

    json_t *rows = json_at(rpt_json("--waits a.profile b.profile"), "rows");

    ck_assert_str_eq(text_at(rows, "0.waker_stack.1"), "unlock");
    ck_assert_str_eq(text_at(rows, "0.origin_symbol"), "log");
    ck_assert_int_eq(json_integer_value(json_at(rows, "0.duration_ns")), 200 * NS_PER_MS);
}

TEST(waits_and_wakers_are_compared_with_a_base)
{
    enter_empty_folder();
    write_chain("a.profile", 1);
    write_chain("b.profile", 3);
    ASSERT_CONTAINS(rpt_rows("--waits --diff a.profile b.profile"), "300ms 100ms +200% lock");
    ASSERT_CONTAINS(rpt_rows("--wakers --diff a.profile b.profile"), "100ms 300ms +200%");
    ASSERT_CONTAINS(rpt_rows("--tree --event wall --diff a.profile b.profile"),
                    "100ms 300ms +200%");
}

TEST(text_ends_waits_in_the_program_and_other_formats_keep_the_kernel)
{
    enter_empty_folder();
    write_chain("data.profile", 1);
    ASSERT_CONTAINS(rpt_rows("--symbols --wait-kind lock"), "server order");
    ASSERT_CONTAINS(rpt_rows("--tree --invert --wait-kind lock"),
                    "0 libc.so.6 pthread_mutex_lock|");
    ASSERT_LACKS(rpt_rows("--tree --wait-kind lock"), "futex");
    ASSERT_CONTAINS(rpt_rows("--symbols --wait-kind lock --show-kernel"), "schedule");
    ASSERT_CONTAINS(rpt_rows("--symbols --event off-cpu --focus do_futex"), "order");
    ck_assert_str_eq(text_at(rpt_json("--symbols --wait-kind lock"), "rows.0.symbol"), "schedule");
    ck_assert_str_eq(
        text_at(rpt_json("--symbols --wait-kind lock --end-waits own"), "rows.0.symbol"), "order");
}

TEST(wall_time_is_running_and_waiting_in_microseconds)
{
    enter_empty_folder();
    write_chain("data.profile", 1);

    const char *folded = run_rpt("--event wall --export folded --tid 100").out;

    ASSERT_CONTAINS(folded, "main;compute 7000\n");
    ASSERT_CONTAINS(folded, ";schedule 100000\n");
    ASSERT_CONTAINS(rpt_rows("--event wall --threads --tid 100"), "107ms 7.0ms 100ms 0");
}

TEST(a_window_cuts_a_wait_but_takes_a_sampled_one_whole)
{
    struct made_up *made_up = begin_waits();

    add_wait(made_up, (struct made_wait){1, 0, 100, "exact" IN_MUTEX});
    add_wait(made_up, (struct made_wait){2, 60, 2, "drawn" IN_MUTEX, .weight_ms = 64});
    made_up_write(made_up, "data.profile");
    ck_assert_str_eq(rpt_rows("--symbols --event off-cpu --time 50ms,70ms"),
                     "1 76.19 64.0ms 64.0ms 0 server drawn|1 23.81 20.0ms 20.0ms 0 server exact");
    ASSERT_CONTAINS(run_rpt("--waits").out, "of those up to 2.0 ms only some are listed");
}

TEST(a_waker_that_is_no_row_is_unknown)
{
    struct made_up *made_up = begin_waits();

    add_wait(made_up, (struct made_wait){1, 0, 100, "main" IN_MUTEX, WAKER_THREAD});
    sample_block_set_field(&made_up->samples, WAIT_FIELD_WAKER_THREAD, 1 << 30);
    sample_block_set_field(&made_up->samples, WAIT_FIELD_WAKER_STACK, UINT64_MAX);
    made_up_write(made_up, "data.profile");
    ck_assert(json_is_null(json_at(rpt_json("--waits"), "rows.0.waker")));
}

TEST_EACH(a_field_is_tested_as_its_type_asks, 9)
{
    static const char *const cases[][2] = {
        {"ret=-2", "2 100.00 -2 /etc/a"},
        {"ret<0", "2 100.00 -2 /etc/a"},
        {"ret=-5--1", "2 100.00 -2 /etc/a"},
        {"ret!=-2", "1 100.00 16 /b"},
        {"ret==0x10", "1 100.00 16 /b"},
        {"ret>=16", "1 100.00 16 /b"},
        {"ret>16", ""},
        {"path=/etc/*,/c", "2 100.00 -2 /etc/a"},
        {"path!=/etc/*", "1 100.00 16 /b"},
    };
    struct made_up *made_up = made_up_new();
    struct profile_event *event = made_up_event(made_up, "open");

    enter_empty_folder();
    array_push(&event->fields, (struct sample_field){string_copy("ret"), VALUE_SIGNED});
    array_push(&event->fields, (struct sample_field){string_copy("path"), VALUE_TEXT});
    array_push(&made_up->profile.texts, string_copy("/etc/a"));
    array_push(&made_up->profile.texts, string_copy("/b"));
    made_up->next[COLUMN_WEIGHT] = 1;
    for (int i = 0; i < 3; i++) {
        made_up_samples(made_up, 1, "main");
        sample_block_set_field(&made_up->samples, 0, i ? (uint64_t)-2 : 16);
        sample_block_set_field(&made_up->samples, 1, i ? 1 : 2);
    }
    made_up_write(made_up, "data.profile");
    ck_assert_str_eq(rpt_rows("--event open --group-by ret,path --field %s", cases[_i][0]),
                     cases[_i][1]);
    ASSERT_CONTAINS(run_rpt("--event open --field ret=x").err, "is a number, and 'x' is not");
    ASSERT_CONTAINS(run_rpt("--event open --weight path").err, "weighs nothing");
    ASSERT_CONTAINS(rpt_rows("--event open --weight ret"), "3 100.00 16 server");
}
