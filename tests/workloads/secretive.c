/*
 * secretive zeros|random: keeps such bytes in its stack, in its registers and behind its frame
 * pointer, and renews them all the time.
 */
#include "tests/workloads/burn.h"

enum { WORDS = 512, RUN_US = 400000 };

/* The frame pointer leads to `heap`, as if that were a chain of frames. */
SEPARATE static void hold(const uint64_t *heap, const uint64_t *stack)
{
#ifdef __x86_64__
    __asm__ volatile("push %%rbp; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbp, 0; mov %0, %%rbp\n"
                     "mov 64(%1), %%rbx; mov 72(%1), %%r12; mov 80(%1), %%r13; mov $200000, %%ecx\n"
                     "1: dec %%ecx; jnz 1b; pop %%rbp; .cfi_adjust_cfa_offset -8; .cfi_restore rbp"
                     :
                     : "r"(heap), "r"(stack)
                     : "rbx", "r12", "r13", "rcx", "memory");
#else
    __asm__ volatile("mov x9, x29; mov x29, %0; ldp x19, x20, [%1, 64]; mov x10, 0x30000\n"
                     "1: subs x10, x10, 1; b.ne 1b; mov x29, x9"
                     :
                     : "r"(heap), "r"(stack)
                     : "x9", "x10", "x19", "x20", "cc", "memory");
#endif
}

int main(int argc, char **argv)
{
    static uint64_t heap[WORDS];
    uint64_t stack[WORDS], state = 1, keep = argc > 1 && argv[1][0] == 'r' ? UINT64_MAX : 0;

    for (uint64_t end_us = thread_cpu_us() + RUN_US; thread_cpu_us() < end_us;) {
        for (size_t i = 0; i < WORDS; i++) {
            state = state * 6364136223846793005 + 1442695040888963407;
            stack[i] = state & keep;
            heap[i] = i % 2 ? stack[i] : (uintptr_t)&heap[(i + 2) % WORDS];
        }
        hold(heap, stack);
    }
    return 0;
}
