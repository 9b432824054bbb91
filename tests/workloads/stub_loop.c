/*
 * stub_loop: spins for 100 ms in a PLT stub that jumps to itself, on x86-64. Some CPUs almost never
 * take an interrupt in a stub that is only passed through.
 */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

static void finish(int signal)
{
    _exit(signal != SIGVTALRM);
}

static SEPARATE int enter_stub(void)
{
    enum { STUB_BYTES = 16, JUMP_BYTES = 6, PAGE_BYTES = 4096 };
    char *stub;
    int32_t distance;

    __asm__("lea getppid@PLT(%%rip), %0" : "=r"(stub));

    char *jump = memmem(stub, STUB_BYTES, "\xff\x25", 2); /* jmp *distance(%rip) */

    if (!jump)
        return 1;
    memcpy(&distance, jump + 2, sizeof distance);

    char *slot = jump + JUMP_BYTES + distance;

    if (mprotect(slot - (uintptr_t)slot % PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE))
        return 1;
    *(char *volatile *)slot = stub;
    return getppid() + 1;
}

int main(void)
{
    signal(SIGVTALRM, finish);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
    return enter_stub() + 1;
}
