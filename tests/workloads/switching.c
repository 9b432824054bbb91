/* Runs code on stacks of its own: in a fiber, and in a signal handler. */
#include <signal.h>
#include <ucontext.h>

#include "tests/workloads/burn.h"

enum { STACK_BYTES = 1 << 16, TURN_US = 100000 };

BURNER(fiber_leaf)
BURNER(handler_leaf)

static ucontext_t home, fiber;

SEPARATE static void fiber_main(void)
{
    fiber_leaf(TURN_US);
    __asm__ volatile("");
}

SEPARATE static void on_signal(int number)
{
    handler_leaf(TURN_US);
    __asm__ volatile("" ::"r"(number));
}

int main(void)
{
    static char fiber_stack[STACK_BYTES], signal_stack[STACK_BYTES];

    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = STACK_BYTES};
    fiber.uc_link = &home;
    makecontext(&fiber, fiber_main, 0);
    swapcontext(&home, &fiber);
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = STACK_BYTES}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    return raise(SIGUSR1);
}
