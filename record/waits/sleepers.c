#include "record/waits/sleepers.h"

#include <fcntl.h>
#include <stdio.h>

#include "format/mask.h"
#include "format/support/file.h"
#include "record/waits/made_sample.h"

/* Where a stack ends is not known, and a pool has thousands of them. */
enum { COPIED_STACK_BYTES = 16384, MAX_FILE_BYTES = 512 };

void sleepers_list_processes(const struct target *target, u32_array *pids)
{
    process_stat_array members = {0};

    if (target_is_processes(target))
        target_list_processes(target, &members);
    else if (target->kind == TARGET_CGROUP)
        cgroup_list(&target->cgroup, pids, NULL);
    else
        proc_list_processes(pids);
    array_each (member, &members)
        array_push(pids, member->pid);
    array_free(&members);
}

/* "" if it cannot be read. */
static const char *read_text(const struct open_wait *wait, const char *name, struct buffer *text)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%u/task/%u/%s", wait->pid, wait->tid, name);
    return read_file_at(AT_FDCWD, path, MAX_FILE_BYTES, text) ? buffer_string(text) : "";
}

/* "running"; or a number, perhaps arguments, the stack pointer and the instruction's address. */
static void read_syscall(const char *text, struct open_wait *wait)
{
    char *end;
    long number = strtol(text, &end, 10);
    uint64_t stack_pointer = 0, address = 0;

    for (const char *at = end; end > text && *at == ' '; at = end) {
        stack_pointer = address;
        address = strtoull(at + 1, &end, 16);
    }
    for (size_t i = 0; i < USER_REGISTER_WORDS; i++)
        wait->registers[i] = MASKED_WORD;
    wait->registers[REGISTER_STACK] = stack_pointer;
    wait->registers[REGISTER_INSTRUCTION] = address;
    wait->has_registers = stack_pointer && address;
    wait->is_32_bit = stack_pointer <= UINT32_MAX;
    if (!wait->is_32_bit && number >= 0 && number < UINT16_MAX)
        wait->record.syscall = (uint16_t)(number + 1);
}

static void put_sample(struct buffer *out, const struct tape_event *event, uint32_t pid,
                       uint32_t tid, struct buffer *text)
{
    struct open_wait wait = {.pid = pid,
                             .tid = tid,
                             .cpu = UINT32_MAX,
                             .stack_bytes = COPIED_STACK_BYTES,
                             .record.flags = RECORD_IS_PLACE};

    read_syscall(read_text(&wait, "syscall", text), &wait);

    /* It is 0 for a thread that runs, and for a reader who may not know. */
    const char *function = read_text(&wait, "wchan", text);
    size_t length = *function == '0' ? 0 : strnlen(function, sizeof wait.record.waker_chain);

    memcpy((char *)&wait.record + WAIT_RECORD_BYTES, function, length);
    if (length || wait.has_registers)
        made_sample_put(out, event, &wait,
                        (struct bytes){(const uint8_t *)&wait.record, WAIT_RECORD_BYTES + length},
                        true);
}

void sleepers_put_samples(struct buffer *out, const struct tape_event *event, uint32_t pid)
{
    struct buffer text = {0};
    u32_array tids = {0};

    proc_list_threads(pid, &tids);
    array_each (tid, &tids)
        put_sample(out, event, pid, *tid, &text);
    buffer_free(&text);
    array_free(&tids);
}
