/* A 32-bit x86 program without libc: build it with -m32 -nostdlib -static. */

#define STEP __attribute__((noinline, used))

STEP static void inner(void)
{
    for (volatile unsigned i = 0; i < 100000000; i++)
        continue;
}

STEP static void outer(void)
{
    inner();
    __asm__ volatile("");
}

#ifdef __i386__
__asm__(".text\n"
        ".globl _start\n"
        ".type _start, @function\n"
        "_start: xor %ebp, %ebp; call outer; mov $1, %eax; xor %ebx, %ebx; int $0x80; hlt\n"
        ".size _start, . - _start\n");
#endif
