/*
 * generator map|dump|tsc SCENE [COUNT]: generates code, announces it in a perf map or in a jitdump
 * (in the current folder, on CLOCK_MONOTONIC or the TSC), and runs it.
 */
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/burn.h"
#include "tests/workloads/jitdump.h"

enum { REGION_BYTES = 1 << 16, UNIT_US = 100000, ANY_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC };

/* Counts its argument down, in a frame. */
#ifdef __aarch64__
static const uint32_t counter[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                   0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#else
static const uint8_t counter[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#endif

static FILE *out;
static bool writes_map, stamps_are_tsc;
static unsigned long method_count;

static void require(bool condition)
{
    if (!condition) {
        perror("generator");
        exit(1);
    }
}

static uint64_t stamp(void)
{
    struct timespec now;

#ifdef __x86_64__
    if (stamps_are_tsc)
        return __builtin_ia32_rdtsc();
#endif
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static char *map(size_t size, int access, int flags, int fd)
{
    char *region = mmap(NULL, size, access, flags, fd, 0);

    require(region != MAP_FAILED);
    return region;
}

static char *new_region(size_t size)
{
    return map(size, ANY_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

static void open_output(void)
{
    char path[64];

    snprintf(path, sizeof path, writes_map ? "/tmp/perf-%d.map" : "jit-%d.dump", getpid());
    out = fopen(path, "w+");
    require(out);
    puts(path);
    fflush(stdout);
    if (writes_map)
        return;
    jitdump_header(out, (uint32_t)getpid(), stamp(), stamps_are_tsc);
    fflush(out);
    map(4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out)); /* how a jitdump is made known */
}

static void emit(char *at)
{
    memcpy(at, counter, sizeof counter);
    __builtin___clear_cache(at, at + sizeof counter);
}

static void announce(const char *at, const char *name, uint32_t line)
{
    uint64_t address = (uintptr_t)at;

    if (writes_map) {
        fprintf(out, "%lx %zx %s\n", address, sizeof counter, name);
    } else {
        jitdump_lines(out, address, &(struct jitdump_line){address, line, "script.js"}, 1);
        jitdump_load(out, (uint32_t)getpid(), stamp(), address, sizeof counter, name, at);
    }
    fflush(out);
}

static void generate(char *at, const char *name, uint32_t line)
{
    emit(at);
    announce(at, name, line);
}

static SEPARATE void run(const char *code, uint64_t us)
{
    for (uint64_t end = thread_cpu_us() + us; thread_cpu_us() < end;)
        ((void (*)(uint64_t))code)(300000);
}

static void take_turns(void)
{
    char *region = new_region(REGION_BYTES);

    generate(region, "first", 11);
    run(region, UNIT_US);
    generate(region, "second", 22);
    run(region, 2 * UNIT_US);
}

/* Code that is never announced takes the old place. */
static void move(void)
{
    char *region = new_region(REGION_BYTES), *later = region + 256;

    generate(region, "mover", 1);
    run(region, UNIT_US);
    emit(later);
    jitdump_move(out, stamp(), (uintptr_t)region, (uintptr_t)later, sizeof counter);
    run(later, UNIT_US);
    run(region, 2 * UNIT_US);
}

static void protect_and_grow(void)
{
    char *region = map(2 * REGION_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);

    generate(region, "survivor", 1);
    require(mprotect(region, REGION_BYTES, PROT_READ | PROT_EXEC) == 0);
    run(region, UNIT_US);
    require(mprotect(region, 2 * REGION_BYTES, ANY_ACCESS) == 0);
    run(region, UNIT_US);
}

static void map_twice(void)
{
    int fd = memfd_create("code", 0);

    require(fd >= 0 && ftruncate(fd, REGION_BYTES) == 0);

    char *code = map(REGION_BYTES, PROT_READ | PROT_EXEC, MAP_SHARED, fd);

    emit(map(REGION_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd));
    announce(code, "mirrored", 1);
    run(code, UNIT_US);
}

/* The parent reuses the address while its child still runs the first code there. */
static void fork_child(void)
{
    char *region = new_region(REGION_BYTES);

    generate(region, "inherited", 1);

    pid_t child = fork();

    require(child >= 0);
    if (child && !writes_map)
        generate(region, "later", 1);
    run(region, UNIT_US);
    /* The recorder then has time to see that the child, too, has the jitdump mapped. */
    if (!child && !writes_map)
        usleep(300000);
    if (!child)
        _exit(0);
    wait(NULL);
}

static void write_untidily(void)
{
    char *region = new_region(REGION_BYTES);
    uintptr_t at = (uintptr_t)region;

    fprintf(out, "0x%lx 0x20 with prefix\n no address\n%lX\t20  with spaces in it\r\n%lx 20 cut sh",
            at, at + 32, at + 64);
    fflush(out);
    for (size_t offset = 0; offset <= 64; offset += 32) {
        emit(region + offset);
        run(region + offset, UNIT_US);
    }
}

/* x86-64 code that keeps no frame pointer, with the rule that gives its caller. */
static void describe_frame(void)
{
    static const uint8_t code[] = {0x50, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x58, 0xc3};
    static const char eh_frame[] = "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b"
                                   "\x0c\x07\x08\x90\x01\0\0"          /* the CIE */
                                   "\x14\0\0\0\x1c\0\0\0"              /* an FDE */
                                   "\xd8\xff\xff\xff\x08\0\0\0\0"      /* 8 bytes, 40 back */
                                   "\x41\x0e\x10\x46\x0e\x08\0\0\0\0"; /* push; pop */
    char *region = new_region(REGION_BYTES);

    memcpy(region, code, sizeof code);
    jitdump_unwind(out, eh_frame, sizeof eh_frame);
    jitdump_load(out, (uint32_t)getpid(), stamp(), (uintptr_t)region, sizeof code, "ruled", code);
    fflush(out);
    run(region, UNIT_US);
}

static void generate_many(void)
{
    char *region = new_region(method_count * 32), name[64];

    for (unsigned long i = 0; i < method_count; i++) {
        snprintf(name, sizeof name, "method_%lu", i);
        generate(region + i * 32, name, (uint32_t)i);
        ((void (*)(uint64_t))(region + i * 32))(30000);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"turns", take_turns},     {"move", move},          {"protect", protect_and_grow},
        {"memfd", map_twice},      {"fork", fork_child},    {"untidy", write_untidily},
        {"frame", describe_frame}, {"many", generate_many},
    };

    for (size_t i = 0; argc > 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[2], scenes[i].name) != 0)
            continue;
        writes_map = strcmp(argv[1], "map") == 0;
        stamps_are_tsc = strcmp(argv[1], "tsc") == 0;
        method_count = argc > 3 ? strtoul(argv[3], NULL, 10) : 1;
        open_output();
        scenes[i].play();
        return fclose(out) != 0;
    }
    return 2;
}
