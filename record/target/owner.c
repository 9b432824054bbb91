#include "record/target/owner.h"

#include "format/support/file.h"
#include "format/support/text.h"

/* The numbers after `key`, if the line starts with it. Any beyond `limit` replace the last. */
static void read_numbers(char *line, const char *key, uint32_t *numbers, size_t limit)
{
    if (!starts_with(line, key))
        return;
    line += strlen(key);
    for (size_t i = 0; *line == '\t'; i++)
        numbers[MIN(i, limit - 1)] = (uint32_t)strtoul(line + 1, &line, 10);
}

bool owner_read(int process_folder, uint32_t pid, struct owner *owner)
{
    struct buffer text = {0};
    uint32_t gids[4] = {0};
    bool ok = read_file_at(process_folder, "status", MIB, &text) && text.size;

    *owner = (struct owner){.pid = pid, .inner_pid = pid};
    for (char *rest = buffer_string(&text), *line; ok && (line = strsep(&rest, "\n"));) {
        read_numbers(line, "Uid:", owner->uids, COUNT_OF(owner->uids));
        read_numbers(line, "Gid:", gids, COUNT_OF(gids));
        read_numbers(line, "NSpid:", &owner->inner_pid, 1);
        if (starts_with(line, "SigCgt:"))
            owner->caught_signals = strtoull(line + strlen("SigCgt:"), NULL, 16);
    }
    owner->effective_gid = gids[1];
    buffer_free(&text);
    return ok;
}
