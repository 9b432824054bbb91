/*
 * self_sampler SAMPLES dwarf|fp: an arm64 program that runs scenes.h, and writes what a kernel
 * would sample of it to standard output, as a piped perf.data. It is for qemu-user, which has no
 * events. It must be static, with a build id, and not position-independent.
 */
#include <link.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/workloads/scenes.h"

#ifdef __aarch64__

enum { RECORD_ATTR = 64, RECORD_FEATURE = 80, FEATURE_ARCH = 6, PID = 100, FP = 29, LR = 30 };

static uint64_t record[8190];
static size_t record_words;
static uint64_t stack_end;
static bool copies_stack;
static volatile long samples_left;

static void put_bytes(const void *data, size_t size)
{
    size_t words = (size + 7) / 8;

    record[record_words + words - 1] = 0;
    memcpy(&record[record_words], data, size);
    record_words += words;
}

static void put(uint64_t word)
{
    record[record_words++] = word;
}

static void put_pair(uint32_t first, uint32_t second)
{
    put(first | (uint64_t)second << 32);
}

static void write_record(uint32_t type, uint16_t misc)
{
    size_t size = record_words * 8;

    record[0] = type | (uint64_t)misc << 32 | (uint64_t)size << 48;
    if (write(STDOUT_FILENO, record, size) != (ssize_t)size)
        _exit(1);
    record_words = 1;
}

/* As the kernel does: whatever the frame pointer leads to, while that is readable and rises. */
static void put_chain(const mcontext_t *state)
{
    size_t count_at = record_words;

    put(0);
    put(PERF_CONTEXT_USER);
    put(state->pc);
    for (uint64_t low = state->sp, fp = state->regs[FP]; fp >= low && fp + 16 <= stack_end;
         low = fp + 16, fp = *(uint64_t *)fp)
        put(((uint64_t *)fp)[1]);
    record[count_at] = record_words - count_at - 1;
}

/* A periodic timer could fire again before a slow emulator has left the handler. */
static void await_sample(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL);
}

static void take_sample(int number, siginfo_t *info, void *context)
{
    const mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
    uint64_t stack_bytes = stack_end - state->sp;

    (void)number;
    (void)info;
    put(state->pc);
    put_pair(PID, PID);
    if (copies_stack) {
        put(PERF_SAMPLE_REGS_ABI_64);
        put_bytes(state->regs, sizeof state->regs);
        put(state->sp);
        put(state->pc);
        put(stack_bytes);
        put_bytes((void *)state->sp, stack_bytes);
        put(stack_bytes);
    } else {
        put_chain(state);
        put(PERF_SAMPLE_REGS_ABI_64);
        put(state->regs[LR]);
    }
    write_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    samples_left--;
    await_sample();
}

static void write_header(void)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .sample_period = 1000000,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER |
                       (copies_stack ? PERF_SAMPLE_STACK_USER : PERF_SAMPLE_CALLCHAIN),
        .sample_regs_user = copies_stack ? (1ULL << 33) - 1 : 1ULL << LR,
        .sample_stack_user = copies_stack ? 65528 : 0,
    };

    if (write(STDOUT_FILENO, "PERFILE2\x10\0\0\0\0\0\0", 16) != 16)
        exit(1);
    record_words = 1;
    put_bytes(&attr, sizeof attr);
    put(1); /* its id */
    write_record(RECORD_ATTR, 0);
    put(FEATURE_ARCH);
    put_bytes("\x0c\0\0\0aarch64\0\0\0\0", 16);
    write_record(RECORD_FEATURE, 0);
    put_pair(PID, PID);
    put_bytes("stacks", 7);
    write_record(PERF_RECORD_COMM, 0);
}

static const uint8_t *find_build_id(const struct dl_phdr_info *program)
{
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)program->dlpi_phdr[i].p_vaddr;

        if (program->dlpi_phdr[i].p_type == PT_NOTE && note->n_type == NT_GNU_BUILD_ID)
            return (const uint8_t *)(note + 1) + sizeof "GNU";
    }
    exit(1);
}

static int write_mapping(struct dl_phdr_info *program, size_t size, void *path)
{
    const Elf64_Phdr *text = program->dlpi_phdr;
    uint8_t id[24] = {20};

    (void)size;
    while (text->p_type != PT_LOAD || !(text->p_flags & PF_X))
        text++;
    memcpy(id + 4, find_build_id(program), id[0]);
    put_pair(PID, PID);
    put(text->p_vaddr);
    put(text->p_memsz);
    put(text->p_offset);
    put_bytes(id, sizeof id);
    put_pair(PF_R | PF_X, 0);
    put_bytes(path, strlen(path) + 1);
    write_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID);
    return 1;
}

/* In place of the vdso's, which qemu-user lacks. Like that, it follows a nop and has no rule. */
void __kernel_rt_sigreturn(void);

__asm__(".text\n"
        "nop\n"
        ".globl __kernel_rt_sigreturn\n"
        ".type __kernel_rt_sigreturn, %function\n"
        "__kernel_rt_sigreturn: mov x8, 139; svc 0\n"
        ".size __kernel_rt_sigreturn, 8\n");

static void handle(int number, void *handler)
{
    enum { SA_HAS_RESTORER = 0x04000000 };
    uint64_t action[] = {(uint64_t)handler, SA_SIGINFO | SA_RESTART | SA_HAS_RESTORER,
                         (uint64_t)__kernel_rt_sigreturn, 0};

    syscall(SYS_rt_sigaction, number, action, NULL, sizeof(uint64_t));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    samples_left = strtol(argv[1], NULL, 10);
    copies_stack = strcmp(argv[2], "dwarf") == 0;
    stack_end = (uint64_t)argv;
    write_header();
    dl_iterate_phdr(write_mapping, argv[0]);
    handle(SIGUSR1, signal_handler);
    handle(SIGILL, trap_handler);
    handle(SIGALRM, take_sample);
    await_sample();
    for (unsigned round = 0; round < 5 || samples_left > 0; round++)
        for (size_t i = 0; i < sizeof all_scenes / sizeof *all_scenes; i++)
            all_scenes[i]();
    _exit(0);
}

#endif
