#include "format/proc_maps.h"

#include <ctype.h>

#include "format/support/file.h"
#include "format/support/text.h"

#define DELETED_MARK " (deleted)"

/* Reads a number that `separator` or the end of the text follows, and moves past both. */
static bool take_number(char **text, int base, char separator, uint64_t *number)
{
    char *start = *text;

    if (!isxdigit((unsigned char)*start))
        return false;
    *number = strtoull(start, text, base);
    if (*text == start || (**text && **text != separator))
        return false;
    *text += **text != '\0';
    return true;
}

/* A newline is the only byte that the kernel escapes in this file. */
static void unescape_newlines(char *path)
{
    char *out = path;

    for (const char *in = path; *in; in++) {
        bool escaped = starts_with(in, "\\012");

        *out++ = (char)(escaped ? '\n' : *in);
        in += escaped ? strlen("012") : 0;
    }
    *out = '\0';
}

/* The kernel's records ignore the names that a process gives to its anonymous memory. */
static char *path_as_in_records(char *path)
{
    if (!*path || starts_with(path, "[anon:"))
        return ANONYMOUS_PATH;
    if (starts_with(path, "[anon_shmem:"))
        return "/dev/zero" DELETED_MARK;
    unescape_newlines(path);
    return path;
}

bool maps_line_parse(char *text, struct maps_line *line)
{
    uint64_t start, end, file_offset, major, minor, inode;

    text[strcspn(text, "\n")] = '\0';
    if (!take_number(&text, 16, '-', &start) || !take_number(&text, 16, ' ', &end) || end <= start)
        return false;

    const char *permissions = strsep(&text, " ");

    if (!text || !take_number(&text, 16, ' ', &file_offset) ||
        !take_number(&text, 16, ':', &major) || !take_number(&text, 16, ' ', &minor) ||
        !take_number(&text, 10, ' ', &inode))
        return false;
    line->executable = strchr(permissions, 'x');
    line->mapping = (struct tape_mapping){
        .start = start,
        .size = end - start,
        .file_offset = file_offset,
        .path = path_as_in_records(text + strspn(text, " ")),
        .major = (uint32_t)major,
        .minor = (uint32_t)minor,
        .inode = inode,
    };
    return true;
}

bool maps_next_line(char **text, struct maps_line *line)
{
    while (*text)
        if (maps_line_parse(strsep(text, "\n"), line))
            return true;
    return false;
}

static bool is_anonymous_code(const struct maps_line *line)
{
    return line->executable && same_string(line->mapping.path, ANONYMOUS_PATH);
}

static bool touches(const struct maps_line *line, const struct maps_line *next)
{
    return line->mapping.start + line->mapping.size == next->mapping.start;
}

static bool same_file(const struct tape_mapping *a, const struct tape_mapping *b)
{
    return a->inode && a->inode == b->inode && a->major == b->major && a->minor == b->minor;
}

/*
 * Anonymous code is a copy if it lies in a hole between a file's first page and its later ones, or
 * just where the file's missing start would. `file_start` is the nearest first page below it.
 */
static struct tape_mapping as_copy_of_file(const struct tape_mapping *file_start,
                                           const struct maps_line *code,
                                           const struct maps_line *next)
{
    struct tape_mapping copy = next->mapping;

    if (same_file(file_start, &copy) && copy.file_offset)
        copy.file_offset = code->mapping.start - file_start->start;
    else if (copy.inode && touches(code, next) && copy.file_offset == code->mapping.size)
        copy.file_offset = 0;
    else
        return code->mapping;
    copy.start = code->mapping.start;
    copy.size = code->mapping.size;
    copy.is_copy = true;
    return copy;
}

void maps_add_code(char *text, struct tape_process *process)
{
    struct tape_mapping file_start = {0};
    struct maps_line line, next;

    for (bool more = maps_next_line(&text, &line); more; line = next) {
        /* Advice such as MADV_HUGEPAGE splits one mapping into several lines. */
        while ((more = maps_next_line(&text, &next)) && is_anonymous_code(&line) &&
               is_anonymous_code(&next) && touches(&line, &next))
            line.mapping.size += next.mapping.size;
        if (!more)
            next = (struct maps_line){0};
        /* In a small file, several segments may begin in the first page. */
        if (line.mapping.inode && !line.mapping.file_offset &&
            !same_file(&file_start, &line.mapping))
            file_start = line.mapping;
        if (!line.executable)
            continue;

        struct tape_mapping mapping =
            is_anonymous_code(&line) ? as_copy_of_file(&file_start, &line, &next) : line.mapping;

        mapping.path = string_copy(mapping.path);
        array_push(&process->mappings, mapping);
    }
}

bool path_is_jitdump(const char *path)
{
    const char *name = path_base_name(path);

    return starts_with(name, "jit-") && strstr(name, ".dump");
}

bool path_marked_deleted(const char *path)
{
    return ends_with(path, DELETED_MARK);
}

size_t path_unmarked_length(const char *path)
{
    return strlen(path) - (path_marked_deleted(path) ? strlen(DELETED_MARK) : 0);
}

char *path_unmarked(const char *path)
{
    return string_copy_n(path, path_unmarked_length(path));
}
