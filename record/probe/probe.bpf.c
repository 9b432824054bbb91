/*
 * Samples the calls of one function. A uprobe event cannot do that alone: the kernel reads its path
 * again for each thread that inherits it, from that thread's memory, and then fails the clone().
 *
 * Past the budget a call is drawn by chance, and stands for as many as its odds say. The larger the
 * argument that weighs it, the better its odds, so that no huge one is missed or multiplied.
 */
#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "record/probe/shared.h"
#include "record/waits/kernel_types.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define COST_NS (1000000000ULL / PROBE_SAMPLES_A_SECOND)
#define DEEP_COST_NS (4 * COST_NS)
/* Samples may run this far ahead of the budget. For each step beyond, the odds are halved. */
#define BURST_NS 400000000ULL
#define HALVING_NS 50000000ULL
#define MAX_HALVINGS 20
#define MAX_TYPICAL_VALUE (1ULL << 40)

struct probe_globals globals;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, __u8);
} members SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} shallow_output SEC(".maps"), deep_output SEC(".maps");

static __always_inline bool is_member(struct task_struct *task)
{
    return task->bpf_storage && bpf_task_storage_get(&members, task, 0, 0);
}

static __always_inline __u64 argument_of(struct task_struct *task)
{
#if defined(__TARGET_ARCH_x86)
    /* The words of rdi, rsi, rdx, rcx, r8 and r9, one in each hexadecimal digit. */
    unsigned word = 0x89bcde0 >> 4 * (globals.argument & 7) & 15;
#else
    unsigned word = (globals.argument - 1) & 7;
#endif
    __u64 value = globals.argument && !is_32_bit(task) ? user_register(task, word) : 0;

    return globals.is_int ? (__u32)value : value;
}

static __always_inline __u32 halvings_for(__u64 now_ns, __u64 value)
{
    __u64 paid_until_ns = globals.paid_until_ns, large = 2 * globals.typical_value + 1;

    if (paid_until_ns <= now_ns + BURST_NS)
        return 0;

    __u64 halvings = (paid_until_ns - now_ns - BURST_NS) / HALVING_NS;

    if (halvings > MAX_HALVINGS)
        halvings = MAX_HALVINGS;
    for (int i = 0; globals.weighs && i < MAX_HALVINGS && halvings && value >> i > large; i++)
        halvings--;
    return halvings;
}

SEC("uprobe")
int on_call(void *context)
{
    struct task_struct *current = bpf_get_current_task_btf();

    if (globals.only_members && !is_member(current))
        return 0;

    __u64 now_ns = bpf_ktime_get_ns(), value = argument_of(current);
    struct probe_record record = {1U << halvings_for(now_ns, value), value};

    if (record.calls > 1 && !globals.has_sampled)
        globals.has_sampled = true;
    if (bpf_get_prandom_u32() & (record.calls - 1))
        return 0;

    __u64 stack_bytes = stack_bytes_of(current, user_stack_pointer(current));
    bool is_shallow = stack_bytes && stack_bytes <= PROBE_SHALLOW_STACK_BYTES;
    long result = is_shallow ? bpf_perf_event_output(context, &shallow_output, BPF_F_CURRENT_CPU,
                                                     &record, sizeof record)
                             : bpf_perf_event_output(context, &deep_output, BPF_F_CURRENT_CPU,
                                                     &record, sizeof record);

    /* The events of a cgroup are off while any other process runs. */
    if (result == -EOPNOTSUPP)
        return 0;
    /* Of the calls that were drawn for no reason of their own. */
    if (value < MAX_TYPICAL_VALUE && record.calls == 1U << halvings_for(now_ns, 0))
        globals.typical_value = (15 * globals.typical_value + value + 15) / 16;
    if (globals.paid_until_ns < now_ns)
        globals.paid_until_ns = now_ns;
    __sync_fetch_and_add(&globals.paid_until_ns, is_shallow ? COST_NS : DEEP_COST_NS);
    return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(on_fork, struct task_struct *child)
{
    if (is_member(bpf_get_current_task_btf()))
        bpf_task_storage_get(&members, child, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    return 0;
}
