#include "convert/input/perf/origin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/personality.h>
#include <sys/utsname.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define VDSO_NAME "[vdso]"

enum { MAX_WITNESSES = 256 };

struct witness {
    uint32_t pid;
    uint64_t vdso_start;
};

typedef ARRAY(struct witness) witness_array;

/* The addresses of a 32-bit process have too few random bits. */
static void consider(witness_array *witnesses, uint32_t pid, const char *path, uint64_t start)
{
    if (witnesses->count < MAX_WITNESSES && start > UINT32_MAX && same_string(path, VDSO_NAME))
        array_push(witnesses, (struct witness){pid, start});
}

static witness_array find_witnesses(const struct history *history)
{
    witness_array witnesses = {0};

    array_each (process, &history->readings)
        array_each (mapping, &process->mappings)
            consider(&witnesses, process->pid, mapping->path, mapping->start);
    array_each (happening, &history->happenings)
        if (happening->kind == HAPPENING_MMAP)
            consider(&witnesses, happening->pid, history->files.items[happening->file].path,
                     happening->start);
    return witnesses;
}

static bool read_proc(uint32_t pid, const char *name, struct buffer *text)
{
    char *path = string_printf("/proc/%" PRIu32 "/%s", pid, name);
    bool ok = read_file_at(AT_FDCWD, path, 64 * MIB, text);

    free(path);
    return ok;
}

static bool has_vdso_at(char *maps, uint64_t start)
{
    for (const char *line; (line = strsep(&maps, "\n"));)
        if (ends_with(line, " " VDSO_NAME))
            return strtoull(line, NULL, 16) == start;
    return false;
}

static bool still_runs(const struct witness *witness, struct buffer *text)
{
    return read_proc(witness->pid, "maps", text) &&
           has_vdso_at(buffer_string(text), witness->vdso_start) &&
           read_proc(witness->pid, "personality", text) &&
           !(strtoul(buffer_string(text), NULL, 16) & ADDR_NO_RANDOMIZE);
}

static bool addresses_are_random(struct buffer *text)
{
    return read_file_at(AT_FDCWD, "/proc/sys/kernel/randomize_va_space", KIB, text) &&
           strtoul(buffer_string(text), NULL, 10) > 0;
}

static bool is_of_this_boot(const struct history *history)
{
    witness_array witnesses = find_witnesses(history);
    struct buffer text = {0};
    bool found = false;

    for (size_t i = 0; !found && i < witnesses.count; i++)
        found = still_runs(&witnesses.items[i], &text);
    found = found && addresses_are_random(&text);
    buffer_free(&text);
    array_free(&witnesses);
    return found;
}

void perf_recognize_origin(struct recording *recording)
{
    struct tape_header *header = &recording->header;
    struct utsname here;

    if (*header->host || *header->kernel_release || !is_of_this_boot(&recording->history) ||
        uname(&here) != 0)
        return;
    free(header->host);
    free(header->kernel_release);
    header->host = string_copy(here.nodename);
    header->kernel_release = string_copy(here.release);
}
