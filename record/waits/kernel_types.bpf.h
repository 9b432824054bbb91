/* The little that waits and uprobes need of the kernel's structures. libbpf finds the real offsets.
 */
#pragma once

#define RELOCATED __attribute__((preserve_access_index))

enum { TASK_RUNNING = 0, PF_USER_WORKER = 0x4000 };

struct upid {
    int nr;
    __u64 ns;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
} RELOCATED;

struct mm_struct {
    unsigned long start_stack;
} RELOCATED;

struct cfs_rq {
    int throttle_count;
} RELOCATED;

struct sched_entity {
    struct cfs_rq *cfs_rq;
} RELOCATED;

struct sched_info {
    unsigned long long run_delay;
} RELOCATED;

struct thread_info {
    __u32 cpu;
} RELOCATED;

struct thread_struct {
#if defined(__TARGET_ARCH_x86)
    unsigned long fsbase;
#else
    struct {
        unsigned long tp_value;
    } uw;
#endif
} RELOCATED;

struct task_struct {
    struct thread_info thread_info;
    unsigned __state, flags;
    unsigned on_cpu; /* libbpf narrows a load of an unsigned field that has shrunk */
    int exit_state, pid;
    _Bool throttled;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct *mm;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct bpf_local_storage *bpf_storage;
    struct thread_struct thread;
} RELOCATED;

struct bpf_iter_meta {
    struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

static __always_inline __u64 user_register(struct task_struct *task, unsigned word)
{
    __u64 value = 0;

    bpf_probe_read_kernel(&value, sizeof value, (__u64 *)bpf_task_pt_regs(task) + word);
    return value;
}

/* The words of struct pt_regs, which is as old as each architecture. */
#if defined(__TARGET_ARCH_x86)
enum { PT_REGS_WORDS = 21, PT_REGS_SYSCALL = 15, PT_REGS_STACK = 19 };
#define thread_pointer(task) ((task)->thread.fsbase)
#define is_32_bit(task) ((__u16)user_register(task, 17) == 0x23)
#else
enum { PT_REGS_WORDS = 36, PT_REGS_SYSCALL = 35, PT_REGS_STACK = 31 };
#define thread_pointer(task) ((task)->thread.uw.tp_value)
#define is_32_bit(task) ((user_register(task, 33) & 0x10) != 0)
#endif

static __always_inline __u64 user_stack_pointer(struct task_struct *task)
{
    return user_register(task, PT_REGS_STACK);
}

#define MAX_STACK_BYTES (8ULL << 20)

/*
 * How much there is to copy, or 0 if that is not known. A main thread's frames lie below
 * `start_stack`, and another's below its thread-local storage.
 */
static __always_inline __u64 stack_bytes_of(struct task_struct *task, __u64 stack_pointer)
{
    __u64 to_storage = thread_pointer(task) - stack_pointer;
    __u64 to_start = BPF_CORE_READ(task, mm, start_stack) + 2 * sizeof(__u64) - stack_pointer;
    __u64 bytes = to_storage < to_start ? to_storage : to_start;

    return bytes <= MAX_STACK_BYTES ? bytes : 0;
}

/* As a wait_record has it. */
static __always_inline __u16 syscall_of(struct task_struct *task)
{
    __u32 number = user_register(task, PT_REGS_SYSCALL);

    return task->mm && !is_32_bit(task) && number < 0xffff ? number + 1 : 0;
}

/* The scheduler's own sum of the time for which the task was ready; 0 if it keeps none. */
static __always_inline __u64 run_delay_ns(struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

/* Linux 6.18 throttles each task on its way out of the kernel; earlier ones, the whole queue. */
static __always_inline bool is_throttled(struct task_struct *task)
{
    if (bpf_core_field_exists(task->throttled))
        return task->throttled;
    return bpf_core_field_exists(struct cfs_rq, throttle_count) &&
           task->se.cfs_rq->throttle_count > 0;
}
