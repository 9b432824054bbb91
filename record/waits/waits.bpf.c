/*
 * Copying a stack at every switch is too dear, and which waits matter is known only when they end.
 * But a waiting thread's stack does not change. So this notes when a thread leaves its CPU, decides
 * at the wake-up whether to sample the waker, and samples the waiter once it runs again.
 *
 * Every process on the host pays for entering a hook, whatever the hook does. So there is none on
 * sched_switch: the hook that runs as a thread comes back also notes that its predecessor has left.
 *
 * A wait has two parts: blocked until the wake-up, and then ready. A part that reaches the
 * threshold is always recorded. Of shorter ones, one is drawn for each threshold's worth of their
 * time.
 *
 * A thread belongs to the target if it has a `struct waiter`. All others leave each hook at its
 * first test, and no sample is ever taken in their context.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "record/runtime/frames/frames.bpf.h"
#include "record/waits/kernel_types.bpf.h"
#include "record/waits/shared.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define NS_PER_US 1000ULL
#define THRESHOLD_NS (WAIT_THRESHOLD_US * NS_PER_US)
/* Samples may run this far ahead of the budget. For each step beyond, the threshold doubles. */
#define BURST_NS 500000000ULL
#define DOUBLING_NS 50000000ULL
#define MAX_DOUBLINGS 16
/* An idle CPU takes a moment to get going, which is no lack of CPUs. */
#define WAKE_LATENCY_NS 100000ULL

struct wait_globals globals;

/*
 * Lays short waits end to end, cuts that time into stretches of one threshold, and draws one point
 * in each. Unlike independent draws, this gives each thread its true total.
 */
struct lottery {
    __u32 until_point_ns, point_to_end_ns;
};

struct waiter {
    __u64 ready_ns;     /* when it was woken; 0 until then */
    __u64 run_delay_ns; /* as of when it last came back */
    struct lottery blocked, ready;
    __u32 is_seeded, waker_bytes;
    struct wait_record record;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct waiter);
} waiters SEC(".maps");

/*
 * By the kernel's tid: when the thread left its CPU, or 0. A hook cannot reach the `struct waiter`
 * of a thread that it was not called with.
 */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 4 << 20);
    __type(key, __u32);
    __type(value, __u64);
} out_times SEC(".maps");

/* Its lowest bits. */
#define LEFT_THROTTLED 1ULL
#define LEFT_ASLEEP 2ULL

/* The address of the task that runs on each CPU, if that is one of the target's; or 0. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} running SEC(".maps");

extern void *bpf_rdonly_cast(const void *address, __u32 type_id) __ksym;

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} shallow_output SEC(".maps"), deep_output SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1 << 15);
    __type(key, __u32);
    __type(value, __u8);
} first_pids SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} target_cgroup SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct open_wait);
} listed SEC(".maps");

/* As the recorder sees it; 0 outside its namespace. */
static __always_inline __u32 number_of(struct pid *pid)
{
    struct upid upid = {0};

    if (BPF_CORE_READ(pid, level) >= globals.pid_level)
        bpf_probe_read_kernel(&upid, sizeof upid,
                              (char *)pid + bpf_core_field_offset(struct pid, numbers) +
                                  globals.pid_level * sizeof upid);
    return upid.ns == globals.pid_namespace ? upid.nr : 0;
}

static __always_inline __u32 tid_of(struct task_struct *task)
{
    return number_of(BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
    return number_of(BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline struct waiter *waiter_of(struct task_struct *task)
{
    return task->bpf_storage ? bpf_task_storage_get(&waiters, task, 0, 0) : 0;
}

static __always_inline __u64 *out_time_of(struct task_struct *task)
{
    return bpf_map_lookup_elem(&out_times, &(__u32){task->pid});
}

static __always_inline void set_out_time(struct task_struct *task, __u64 time_ns)
{
    __u64 *out_ns = out_time_of(task);

    if (out_ns)
        *out_ns = time_ns;
}

static __always_inline __u64 now_as_out_time(void)
{
    return bpf_ktime_get_ns() & ~(LEFT_THROTTLED | LEFT_ASLEEP);
}

static __always_inline __u64 how_it_left(struct task_struct *task)
{
    return task->__state != TASK_RUNNING ? LEFT_ASLEEP : is_throttled(task) ? LEFT_THROTTLED : 0;
}

static __always_inline void seed(struct lottery *lottery)
{
    lottery->until_point_ns = bpf_get_prandom_u32() % THRESHOLD_NS;
    lottery->point_to_end_ns = THRESHOLD_NS - lottery->until_point_ns;
}

static __always_inline struct waiter *admit(struct task_struct *task)
{
    struct waiter *waiter = bpf_task_storage_get(&waiters, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);

    if (waiter && !waiter->is_seeded) {
        seed(&waiter->blocked);
        seed(&waiter->ready);
        waiter->is_seeded = true;
        waiter->run_delay_ns = run_delay_ns(task);
        set_out_time(task, 0);
    }
    return waiter;
}

/* Threads come into a cgroup and leave it without a fork or an exit. */
static __always_inline struct waiter *running_waiter(struct task_struct *current)
{
    if (globals.scope == SCOPE_PROCESSES)
        return waiter_of(current);
    if (globals.scope == SCOPE_CGROUP && bpf_current_task_under_cgroup(&target_cgroup, 0) != 1)
        return 0;

    struct waiter *waiter = waiter_of(current);

    return waiter || !current->pid || !tid_of(current) ? waiter : admit(current);
}

static __always_inline __u32 threshold_doublings(__u64 now_ns)
{
    __u64 paid_until_ns = globals.paid_until_ns;

    if (paid_until_ns <= now_ns + BURST_NS)
        return 0;

    __u64 doublings = (paid_until_ns - now_ns - BURST_NS) / DOUBLING_NS;

    return doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS;
}

static __always_inline void pay_for_sample(__u64 now_ns, __u32 doublings)
{
    if (globals.paid_until_ns < now_ns)
        globals.paid_until_ns = now_ns;
    __sync_fetch_and_add(&globals.paid_until_ns, globals.cost_ns);
    if (globals.highest_doublings < doublings)
        globals.highest_doublings = doublings;
}

/* For a part below the threshold: the time that it stands for, or 0 if it is not drawn. */
static __always_inline __u32 draw_us(struct lottery *lottery, __u64 length_ns, __u32 doublings)
{
    __u32 rest_ns = length_ns >> doublings, points = 0;

    for (; points < 2 && lottery->until_point_ns < rest_ns; points++) {
        __u32 point_to_end_ns = lottery->point_to_end_ns;

        rest_ns -= lottery->until_point_ns;
        seed(lottery);
        lottery->until_point_ns += point_to_end_ns;
    }
    lottery->until_point_ns -= rest_ns;
    return points * (WAIT_THRESHOLD_US << doublings);
}

static __always_inline __u64 rounded_us(__u64 ns)
{
    return (ns + NS_PER_US / 2) / NS_PER_US;
}

/* Samples the thread that is running. */
static __always_inline void send(void *context, struct task_struct *current, void *data, __u64 size)
{
    __u64 stack_bytes = stack_bytes_of(current, user_stack_pointer(current));

    if (current->mm && !runtime_frames_send(context))
        return;
    if (!current->mm || (stack_bytes && stack_bytes <= SHALLOW_STACK_BYTES))
        bpf_perf_event_output(context, &shallow_output, BPF_F_CURRENT_CPU, data, size);
    else
        bpf_perf_event_output(context, &deep_output, BPF_F_CURRENT_CPU, data, size);
}

static __always_inline void note_waker(void *context, struct task_struct *task,
                                       struct waiter *waiter)
{
    struct task_struct *current = bpf_get_current_task_btf();

    if (running_waiter(current)) {
        struct {
            __u16 flags, syscall;
            __u32 pid, tid;
        } waker = {RECORD_IS_WAKER, 0, pid_of(task), tid_of(task)};

        _Static_assert(sizeof waker == WAKER_RECORD_BYTES, "it is the start of a wait_record");
        send(context, current, &waker, sizeof waker);
        waiter->record.flags |= RECORD_WAKER_WAS_SENT;
    } else {
        long bytes = bpf_get_stack(context, (char *)&waiter->record + WAIT_RECORD_BYTES,
                                   sizeof waiter->record.waker_chain, 0);

        waiter->waker_bytes = bytes > 0 ? bytes : 0;
    }
}

/* Whether the blocked part counts. */
static __always_inline bool wake(struct waiter *waiter, __u64 out_ns, __u64 time_ns)
{
    __u64 blocked_ns = time_ns - out_ns;
    __u32 doublings = threshold_doublings(time_ns);

    waiter->ready_ns = time_ns;
    if (blocked_ns < THRESHOLD_NS << doublings && !(waiter->record.flags & RECORD_BEGAN_EARLIER) &&
        !(waiter->record.blocked_weight_us = draw_us(&waiter->blocked, blocked_ns, doublings)))
        return false;
    waiter->record.flags |= RECORD_HAS_BLOCKED;
    pay_for_sample(time_ns, doublings);
    return true;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
    struct waiter *waiter = waiter_of(task);
    __u64 *out_ns = waiter ? out_time_of(task) : 0;

    /* A thread that is woken before it has left its CPU was never blocked. */
    if (!waiter || !out_ns || !*out_ns || waiter->ready_ns || task->on_cpu)
        return 0;
    if (wake(waiter, *out_ns, bpf_ktime_get_ns()))
        note_waker(ctx, task, waiter);
    return 0;
}

/* Fills in the record, if a part of the wait counts. */
static __always_inline bool end_wait(struct waiter *waiter, __u64 out_ns, __u64 now_ns)
{
    struct wait_record *record = &waiter->record;
    __u64 ready_since_ns = waiter->ready_ns ?: out_ns;
    __u64 ready_ns = now_ns > ready_since_ns ? now_ns - ready_since_ns : 0;
    __u32 doublings = threshold_doublings(now_ns);
    bool has_blocked = record->flags & RECORD_HAS_BLOCKED;

    record->ready_weight_us = 0;
    if (has_blocked && !record->blocked_weight_us && ready_ns < WAKE_LATENCY_NS)
        ready_ns = 0;
    else if ((has_blocked && !record->blocked_weight_us) || ready_ns >= THRESHOLD_NS << doublings ||
             (record->ready_weight_us = draw_us(&waiter->ready, ready_ns, doublings)))
        record->flags |= RECORD_HAS_READY;
    else if (!has_blocked)
        return false;
    if (!has_blocked)
        pay_for_sample(now_ns, doublings);
    record->blocked_us = has_blocked ? rounded_us(now_ns - ready_ns - out_ns) : 0;
    record->ready_us = rounded_us(ready_ns);
    record->flags |= out_ns & LEFT_THROTTLED && !waiter->ready_ns ? RECORD_IS_THROTTLED : 0;
    return true;
}

static __always_inline void come_back(void *context, struct task_struct *current,
                                      struct waiter *waiter, __u64 now_ns)
{
    __u64 *out_ns = out_time_of(current), size = WAIT_RECORD_BYTES + (__u64)waiter->waker_bytes;
    __u64 left_ns = out_ns ? *out_ns : 0;
    __u64 delay_ns = run_delay_ns(current) - waiter->run_delay_ns;

    waiter->run_delay_ns += delay_ns;
    if (out_ns)
        *out_ns = 0;
    /* A few wake-ups in a thousand reach no hook. Such a wait has no waker, but it was no lack of
     * CPU. */
    if (!waiter->ready_ns && left_ns & LEFT_ASLEEP && left_ns + delay_ns + THRESHOLD_NS <= now_ns)
        wake(waiter, left_ns, now_ns - delay_ns);
    if (left_ns && left_ns <= now_ns && end_wait(waiter, left_ns, now_ns) &&
        size <= sizeof waiter->record) {
        waiter->record.syscall = syscall_of(current);
        send(context, current, &waiter->record, size);
    }
    waiter->ready_ns = waiter->record.flags = 0;
    waiter->record.blocked_weight_us = waiter->waker_bytes = 0;
}

SEC("tp_btf/sched_exit_tp")
int BPF_PROG(on_return, bool has_switched)
{
    struct task_struct *current = bpf_get_current_task_btf();
    struct waiter *waiter = running_waiter(current);
    __u64 *own_task = bpf_map_lookup_elem(&running, &(__u32){0});
    __u64 is_member = waiter != 0;

    /* Otherwise clang tests both with one OR, which the verifier forbids on a pointer. */
    barrier_var(is_member);
    if (!own_task || !has_switched || (!*own_task && !is_member))
        return 0;

    __u64 now_ns = now_as_out_time();

    if (*own_task) {
        struct task_struct *previous =
            bpf_rdonly_cast((void *)*own_task, bpf_core_type_id_kernel(struct task_struct));

        set_out_time(previous, now_ns | how_it_left(previous));
    }
    *own_task = waiter ? (__u64)current : 0;
    if (waiter)
        come_back(ctx, current, waiter, now_ns);
    return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(on_fork, struct task_struct *child)
{
    if (running_waiter(bpf_get_current_task_btf()) && admit(child))
        set_out_time(child, now_as_out_time());
    return 0;
}

static __always_inline bool is_first_member(struct task_struct *task)
{
    __u32 pid = pid_of(task);

    if (globals.scope == SCOPE_SYSTEM || bpf_map_lookup_elem(&first_pids, &pid))
        return true;
    /* It may have been born since the recorder made its list. */
    pid = pid_of(BPF_CORE_READ(task, real_parent));
    return globals.scope == SCOPE_PROCESSES && bpf_map_lookup_elem(&first_pids, &pid);
}

/* The recorder runs this once, when the hooks are in place. */
SEC("iter/task")
int admit_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;

    if (!globals.pid_namespace) {
        struct pid *own = BPF_CORE_READ(bpf_get_current_task_btf(), thread_pid);
        struct upid upid = {0};

        globals.pid_level = BPF_CORE_READ(own, level);
        bpf_probe_read_kernel(&upid, sizeof upid,
                              (char *)own + bpf_core_field_offset(struct pid, numbers) +
                                  globals.pid_level * sizeof upid);
        globals.pid_namespace = upid.ns;
    }
    if (!task || task->exit_state || waiter_of(task) || !is_first_member(task))
        return 0;

    struct waiter *waiter = admit(task);
    __u64 *own_task = bpf_map_lookup_percpu_elem(&running, &(__u32){0}, task->thread_info.cpu);

    if (waiter && !task->on_cpu) {
        waiter->record.flags = RECORD_BEGAN_EARLIER;
        set_out_time(task, now_as_out_time() | how_it_left(task));
    } else if (waiter && own_task && !*own_task) {
        *own_task = (__u64)task;
    }
    return 0;
}

static __always_inline void describe_open_wait(struct open_wait *open, struct task_struct *task,
                                               const struct waiter *waiter)
{
    struct wait_record *record = &open->record;
    __u64 ready_since_ns = waiter->ready_ns ?: task->__state == TASK_RUNNING ? open->out_ns : 0;
    long bytes = bpf_get_task_stack(task, open->frames, sizeof open->frames, 0);

    open->pid = pid_of(task);
    open->tid = tid_of(task);
    open->cpu = task->thread_info.cpu;
    open->frame_count = bytes > 0 ? bytes / sizeof *open->frames : 0;
    open->has_registers = task->mm && !(task->flags & PF_USER_WORKER) &&
                          !bpf_probe_read_kernel(open->registers, PT_REGS_WORDS * sizeof(__u64),
                                                 (void *)bpf_task_pt_regs(task));
    open->frames_anchor = runtime_frames_anchor(task);
    open->is_32_bit = is_32_bit(task);
    open->stack_bytes = stack_bytes_of(task, user_stack_pointer(task));
    record->flags = waiter->record.flags | RECORD_IS_OPEN |
                    (ready_since_ns ? RECORD_HAS_READY : RECORD_HAS_BLOCKED) |
                    (open->out_ns & LEFT_THROTTLED && !waiter->ready_ns ? RECORD_IS_THROTTLED : 0);
    record->syscall = syscall_of(task);
    if (!ready_since_ns || ready_since_ns > open->time_ns)
        ready_since_ns = open->time_ns;
    record->blocked_us = rounded_us(ready_since_ns - open->out_ns);
    record->ready_us = rounded_us(open->time_ns - ready_since_ns);
    record->blocked_weight_us = waiter->record.blocked_weight_us;
    record->ready_weight_us = 0;
}

/* A wait that never ends reaches no hook. These are those that will be recorded if they do end. */
SEC("iter/task")
int list_open_waits(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct waiter *waiter = task ? waiter_of(task) : 0;
    struct open_wait *open = bpf_map_lookup_elem(&listed, &(__u32){0});
    __u64 *out_ns = task && waiter ? out_time_of(task) : 0;

    if (!task || !waiter || !open || !out_ns || task->exit_state || task->on_cpu)
        return 0;
    open->out_ns = *out_ns;
    open->time_ns = bpf_ktime_get_ns();
    if (!open->out_ns ||
        (open->time_ns - open->out_ns < THRESHOLD_NS << threshold_doublings(open->time_ns) &&
         !(waiter->record.flags & RECORD_BEGAN_EARLIER)))
        return 0;
    describe_open_wait(open, task, waiter);
    bpf_seq_write(context->meta->seq, open, sizeof *open);
    return 0;
}
