/*
 * Runs the code of libraries from bare_library.c in ways that the loader does not.
 *   moving_code replace OLD NEW   runs OLD, moves NEW's code onto it with mremap, and runs that
 *   moving_code copy LIBRARY      copies its code to anonymous memory at the same address
 *   moving_code stored FILE...    maps the library that lies 64 KiB into each file
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RUN_US = 600000, STORED_OFFSET = 1 << 16, ROOM_BYTES = 1 << 20 };

typedef void runner(uint64_t us);

struct code {
    runner *run;
    char *start;
    size_t size;
};

static const ElfW(Phdr) * segments_of(const ElfW(Ehdr) * header)
{
    return (const void *)((const char *)header + header->e_phoff);
}

static struct code load(const char *path)
{
    struct code code = {(runner *)dlsym(dlopen(path, RTLD_NOW), "work")};
    size_t page = (size_t)getpagesize();
    Dl_info info;

    if (!dladdr((void *)code.run, &info))
        exit(1);

    const ElfW(Phdr) *segment = segments_of(info.dli_fbase);

    while (!(segment->p_flags & PF_X))
        segment++;
    code.start = (char *)info.dli_fbase + (segment->p_vaddr & -page);
    code.size = (segment->p_vaddr % page + segment->p_memsz + page - 1) & -page;
    return code;
}

static void move_onto(struct code code, void *from)
{
    if (mremap(from, code.size, code.size, MREMAP_MAYMOVE | MREMAP_FIXED, code.start) == MAP_FAILED)
        exit(1);
}

/* The library needs no relocation, and its entry point is the function to run. */
static void run_stored(const char *path)
{
    int fd = open(path, O_RDONLY);
    char *base = mmap(NULL, ROOM_BYTES, PROT_READ, MAP_PRIVATE, fd, STORED_OFFSET);
    const ElfW(Ehdr) *header = (const void *)base;
    size_t page = (size_t)getpagesize();

    if (base == MAP_FAILED)
        exit(1);
    for (const ElfW(Phdr) *segment = segments_of(header);
         segment < segments_of(header) + header->e_phnum; segment++)
        if ((segment->p_flags & PF_X) &&
            mprotect(base + (segment->p_offset & -page), segment->p_filesz, PROT_READ | PROT_EXEC))
            exit(1);
    ((runner *)(base + header->e_entry))(RUN_US / 3);
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc && strcmp(argv[1], "stored") == 0; i++)
        run_stored(argv[i]);
    if (argc < 3 || strcmp(argv[1], "stored") == 0)
        return argc < 3;

    struct code code = load(argv[2]);

    if (argc > 3) {
        code.run(RUN_US);
        move_onto(code, load(argv[3]).start);
    } else {
        char *copy =
            mmap(NULL, code.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        mprotect(memcpy(copy, code.start, code.size), code.size, PROT_READ | PROT_EXEC);
        move_onto(code, copy);
    }
    close(open("moved", O_WRONLY | O_CREAT, 0666));
    code.run(2 * (uint64_t)RUN_US);
    return 0;
}
