/*
 * Call stacks whose every frame is known. Each scene is a function that main calls, and spends its
 * time in a function of its own, SCENE_leaf.
 */
#pragma once

#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#include "tests/workloads/burn.h"

/* After a call, it keeps the call from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

/* It calls nothing, so compilers give it no frame if they can. */
#define LEAF(name)                                                                                 \
    static SEPARATE void name(void)                                                                \
    {                                                                                              \
        for (unsigned i = 0; i < 200000; i++)                                                      \
            STAY();                                                                                \
    }

LEAF(recursion_leaf)
LEAF(callback_leaf)
LEAF(signal_leaf)
LEAF(trap_leaf)
LEAF(aligned_leaf)

/* Makes `depth` frames, and calls `leaf` from the last. */
static SEPARATE void descend(unsigned depth, void (*leaf)(void))
{
    if (depth > 1)
        descend(depth - 1, leaf);
    else
        leaf();
    STAY();
}

static SEPARATE void recursion_scene(void)
{
    descend(100, recursion_leaf);
    STAY();
}

static SEPARATE int compare(const void *left, const void *right)
{
    callback_leaf();
    return *(const int *)left - *(const int *)right;
}

static SEPARATE void callback_scene(void)
{
    int numbers[] = {2, 1};

    qsort(numbers, 2, sizeof *numbers, compare);
    STAY();
}

static SEPARATE void signal_handler(int number)
{
    (void)number;
    signal_leaf(); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it only spins */
    STAY();
}

static SEPARATE void signal_scene(void)
{
    raise(SIGUSR1);
    STAY();
}

/* The byte before its first is another function's, under another rule. */
void traps_at_once(void);

#ifdef __aarch64__
#define TRAP "udf #0"
#define SKIP_TRAP(context) ((context)->uc_mcontext.pc += 4)
#else
#define TRAP "ud2"
#define SKIP_TRAP(context) ((context)->uc_mcontext.gregs[REG_RIP] += 2)
#endif

__asm__(".text\n"
        ".p2align 4\n"
        ".type lies_before, %function\n"
        "lies_before: .cfi_startproc\n"
        ".cfi_def_cfa_offset 64\n" TRAP "\n"
        ".cfi_endproc\n"
        ".size lies_before, . - lies_before\n"
        ".type traps_at_once, %function\n"
        "traps_at_once: .cfi_startproc\n" TRAP "\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size traps_at_once, . - traps_at_once\n");

static SEPARATE void trap_handler(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    trap_leaf();
    SKIP_TRAP((ucontext_t *)context);
}

static SEPARATE void trap_scene(void)
{
    traps_at_once();
    STAY();
}

/* An aligned and a variable array together make gcc describe the frame by expressions. */
static SEPARATE void aligned_frame(size_t size)
{
    _Alignas(128) char aligned[128];
    char *variable = __builtin_alloca(size);

    __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
    descend(1, aligned_leaf);
    STAY();
}

static SEPARATE void aligned_scene(void)
{
    static volatile size_t size = 100;

    aligned_frame(size);
    STAY();
}

static inline void prepare_scenes(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = signal_handler}, NULL);
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = trap_handler, .sa_flags = SA_SIGINFO},
              NULL);
}

static void (*const all_scenes[])(void) = {recursion_scene, callback_scene, signal_scene,
                                           trap_scene, aligned_scene};
