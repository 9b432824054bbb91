#include "convert/input/perf/build_ids.h"

#include "format/support/text.h"

#define KERNEL_NAME "[kernel.kallsyms]"

enum { MISC_HAS_SIZE = 1 << 15, ID_BYTES = 20, ID_PADDING_BYTES = 3 };

typedef ARRAY(struct tape_mapping *) mapping_pointers;

/* Old releases pad a shorter id with zeros. The usual ones have 8, 16 or 20 bytes. */
static size_t unpadded_size(struct bytes id)
{
    size_t size = id.size;

    while (size && !id.data[size - 1])
        size--;
    if (!size)
        return 0;
    return size <= 8 ? 8 : size <= 16 ? 16 : id.size;
}

/* perf may name the kernel by the vmlinux that it found. */
static bool is_kernel_itself(const char *path)
{
    return starts_with(path, KERNEL_NAME) || starts_with(path_base_name(path), "vmlinux");
}

void perf_build_ids_add(struct perf_build_ids *table, const struct kernel_record *entry)
{
    struct cursor cursor = cursor_over(entry->body);
    unsigned mode = entry->misc & PERF_RECORD_MISC_CPUMODE_MASK;

    cursor_u32(&cursor); /* the pid of a guest */

    struct bytes bytes = cursor_bytes(&cursor, ID_BYTES);
    size_t size = cursor_u8(&cursor);

    cursor_skip(&cursor, ID_PADDING_BYTES);

    const char *path = cursor_string(&cursor);

    if (cursor.failed || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    bytes.size = entry->misc & MISC_HAS_SIZE ? MIN(size, bytes.size) : unpadded_size(bytes);
    if (mode == PERF_RECORD_MISC_KERNEL && is_kernel_itself(path)) {
        table->kernel = build_id_from(bytes);
        return;
    }

    uint32_t number = interner_add(&table->paths, string_bytes(path));

    if (number > table->by_path.count)
        array_push(&table->by_path, (struct perf_build_id){build_id_from(bytes)});
    else if (!bytes_equal(bytes, build_id_bytes(&table->by_path.items[number - 1].id)))
        table->by_path.items[number - 1].ambiguous = true;
}

static struct perf_build_id *entry_for(const struct perf_build_ids *table, const char *path)
{
    uint32_t number = interner_find(&table->paths, string_bytes(path));

    return number ? &table->by_path.items[number - 1] : NULL;
}

/*
 * perf reads the ids when it ends. If a file was replaced meanwhile, the id is that of the last
 * one, and which mappings mean that one is not known.
 */
static void mark_replaced_files(struct perf_build_ids *table, const mapping_pointers *mappings)
{
    array_each (mapping, mappings) {
        struct perf_build_id *entry = entry_for(table, (*mapping)->path);
        uint64_t inode = (*mapping)->inode;

        if (entry && inode) {
            entry->ambiguous |= entry->inode && entry->inode != inode;
            entry->inode = inode;
        }
    }
}

static mapping_pointers all_mappings(struct history *history)
{
    mapping_pointers all = {0};

    array_each (mapping, &history->files)
        array_push(&all, mapping);
    array_each (mapping, &history->kernel_mappings)
        array_push(&all, mapping);
    array_each (process, &history->readings)
        array_each (mapping, &process->mappings)
            array_push(&all, mapping);
    return all;
}

void perf_build_ids_apply(struct perf_build_ids *table, struct recording *recording)
{
    struct tape_header *header = &recording->header;
    mapping_pointers mappings = all_mappings(&recording->history);
    const struct perf_build_id *vdso = entry_for(table, "[vdso]");

    header->kernel_build_id = table->kernel;
    if (vdso)
        header->vdso_build_id = vdso->id;
    mark_replaced_files(table, &mappings);
    array_each (pointer, &mappings) {
        struct tape_mapping *mapping = *pointer;
        const struct perf_build_id *entry = entry_for(table, mapping->path);

        if (starts_with(mapping->path, KERNEL_NAME) && mapping->build_id.size)
            header->kernel_build_id = mapping->build_id;
        /* A 32-bit process has another vdso under the same name. */
        else if (entry && entry != vdso && !entry->ambiguous && !mapping->build_id.size)
            mapping->build_id = entry->id;
    }
    array_free(&mappings);
}

void perf_build_ids_free(struct perf_build_ids *table)
{
    interner_free(&table->paths);
    array_free(&table->by_path);
}
