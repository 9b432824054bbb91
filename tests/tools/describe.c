/*
 * describe [--symbol-path DIR]... FILE: names the hexadecimal addresses on standard input as conv
 * does, so that tests can choose addresses and compare with other symbolizers. It prints one line
 * for each: the address, and then the name, linkage name and file:line of each frame, innermost
 * first, with tabs between all of these.
 */
#include <inttypes.h>
#include <sys/sysmacros.h>

#include "convert/names/describer.h"
#include "format/elf/elf_file.h"
#include "format/support/options.h"
#include "format/support/text.h"
#include "format/support/units.h"

static const struct option_row rows[] = {
    {"symbol-path", 0, "DIR", option_strings, offsetof(struct image_search, symbol_paths),
     "as conv"},
};

static void describe_input(struct image *image)
{
    struct describer *describer = describer_new(image);
    struct code_name name = {0};

    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoull(line, NULL, 16);

        describer_name(describer, address, &name);
        printf("0x%" PRIx64, address);
        array_each (frame, &name.frames)
            printf("\t%s\t%s\t%s:%" PRIu32, frame->name, frame->linkage_name ?: frame->name,
                   or_empty(frame->file.path), frame->line);
        putchar('\n');
    }
    array_free(&name.frames);
    describer_free(describer);
}

int main(int argc, char **argv)
{
    const struct console console = {"describe"};
    const struct command_line line = {"describe", "describe FILE", "", rows, COUNT_OF(rows)};
    struct image_search search = {0};
    string_array operands = {0};
    struct error err = {.cause = "name one file"};
    struct elf_file *file = NULL;

    if (options_parse(&line, argc, argv, &search, &operands, &err) && operands.count == 1)
        file = elf_file_open(operands.items[0], &err);
    if (!file || !cache_open(&search.cache, &console, &err))
        return console_fail(&console, &err);

    /* As perf.data would have it, whose files may be known by their inode alone. */
    struct tape_header header = {.recorder = "perf", .realtime_ns = clock_ns(CLOCK_REALTIME)};
    struct tape_mapping mapping = {.path = realpath(file->path, NULL),
                                   .build_id = file->build_id,
                                   .major = major(file->status.st_dev),
                                   .minor = minor(file->status.st_dev),
                                   .inode = file->status.st_ino};
    struct image_store *store = image_store_new(&search, &console);

    describe_input(image_store_find(store, &header, NULL, &mapping, 0, &(uint64_t){0}));
    image_store_free(store);
    cache_close(search.cache);
    elf_file_close(file);
    free(mapping.path);
    array_free(&operands);
    array_free(&search.symbol_paths);
    return 0;
}
