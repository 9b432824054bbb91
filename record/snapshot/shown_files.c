#include "record/snapshot/shown_files.h"

#include "format/support/hash.h"

/* Anonymous code is left out: a JIT compiler changes it all the time, and no file names it. */
static uint64_t digest_of(const struct tape_process *process)
{
    uint64_t digest = process->pid;

    array_each (mapping, &process->mappings)
        if (mapping->inode)
            digest = hash_pair(hash_pair(hash_pair(digest, mapping->start), mapping->size),
                               hash_pair(mapping->file_offset, mapping->inode));
    return digest;
}

bool shown_files_confirm(struct shown_files *shown, const struct tape_process *reading)
{
    struct shown_process *slot = &shown->slots[reading->pid % SHOWN_FILES_SLOTS];

    if (slot->digest != digest_of(reading) || reading->started_ns > slot->seen_ns)
        return false;
    slot->seen_ns = reading->before_ns;
    return true;
}

void shown_files_replace(struct shown_files *shown, struct tape_process *entry)
{
    struct shown_process *slot = &shown->slots[entry->pid % SHOWN_FILES_SLOTS];

    if (!entry->mappings.count)
        return;
    entry->unchanged_until_ns = slot->pid == entry->pid ? slot->seen_ns : 0;
    *slot = (struct shown_process){entry->pid, digest_of(entry), entry->before_ns};
}
