/* stacks MILLISECONDS [SCENE]: spends that much CPU time in one scene, or in all of scenes.h. */
#include <pthread.h>
#include <string.h>

#include "tests/workloads/scenes.h"

LEAF(deep_leaf)
LEAF(large_leaf)
LEAF(thread_leaf)

static SEPARATE void deep_scene(void)
{
    descend(5000, deep_leaf);
    STAY();
}

static SEPARATE void large_scene(void)
{
    char array[100000];

    __asm__ volatile("" : : "r"(array) : "memory");
    large_leaf();
    STAY();
}

static SEPARATE void clock_scene(void)
{
    struct timespec now;

    for (unsigned i = 0; i < 10000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    STAY();
}

static SEPARATE void *thread_main(void *unused)
{
    for (int i = 0; i < 10; i++)
        thread_leaf();
    STAY();
    return unused;
}

static SEPARATE void thread_scene(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
        exit(1);
}

static SEPARATE void ten_deep(void)
{
    burn_us(25000);
}

static SEPARATE void quarter_scene(void)
{
    descend(10, ten_deep);
    burn_us(75000);
}

/* Assembly without unwind rules: one function with a frame, and one without. */
void bare_framed(void (*callee)(void));
void bare_leaf(void);

__asm__(".text\n"
        ".type bare_framed, %function\n"
        "bare_framed:\n"
#ifdef __aarch64__
        "stp x29, x30, [sp, -32]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 32; ret\n"
#else
        "push %rbp; mov %rsp, %rbp; sub $32, %rsp; call *%rdi; leave; ret\n"
#endif
        ".size bare_framed, . - bare_framed\n"
        ".type bare_leaf, %function\n"
        "bare_leaf:\n"
#ifdef __aarch64__
        "mov x0, 0x30000; 1: subs x0, x0, 1; b.ne 1b; ret\n"
#else
        "mov $0x30000, %eax; 1: dec %eax; jnz 1b; ret\n"
#endif
        ".size bare_leaf, . - bare_leaf\n");

LEAF(framed_leaf)

static SEPARATE void bare_scene(void)
{
    bare_framed(framed_leaf);
    bare_leaf();
    STAY();
}

static const struct {
    const char *name;
    void (*run)(void);
} named_scenes[] = {
    {"recursion", recursion_scene}, {"deep", deep_scene},     {"large", large_scene},
    {"clock", clock_scene},         {"thread", thread_scene}, {"bare", bare_scene},
    {"quarter", quarter_scene},
};

static uint64_t process_cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
    void (*const *scenes)(void) = argc > 2 ? NULL : all_scenes;
    size_t count = argc > 2 ? 1 : sizeof all_scenes / sizeof *all_scenes;

    for (size_t i = 0; argc > 2 && i < sizeof named_scenes / sizeof *named_scenes; i++)
        if (strcmp(argv[2], named_scenes[i].name) == 0)
            scenes = &named_scenes[i].run;
    if (argc < 2 || !scenes)
        return 2;
    prepare_scenes();
    for (uint64_t end_ms = strtoull(argv[1], NULL, 10); process_cpu_ms() < end_ms;)
        for (size_t i = 0; i < count; i++)
            scenes[i]();
    return 0;
}
