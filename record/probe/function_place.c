#include "record/probe/function_place.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/elf/elf_file.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "record/bundler/confine.h"
#include "record/host/child.h"

/* From the child, and so untrusted. */
struct reply {
    enum { REPLY_NOT_ELF, REPLY_NOT_CONFINED, REPLY_SEARCHED } outcome;
    uint32_t count, is_indirect, has_all_symbols;
    uint64_t offsets[MAX_NAMESAKES];
};

static void add_function(const struct elf_file *file, uint64_t address, struct reply *reply)
{
    array_each (segment, &file->segments) {
        uint64_t offset = segment->offset + (address - segment->address);
        bool is_new = reply->count < MAX_NAMESAKES;

        for (size_t i = 0; i < reply->count; i++)
            is_new &= reply->offsets[i] != offset;
        if (is_new && segment->type == PT_LOAD && segment->flags & PF_X &&
            address - segment->address < segment->file_size)
            reply->offsets[reply->count++] = offset;
    }
}

static void search_table(const struct elf_file *file, const struct elf_section *table,
                         const char *function, struct reply *reply)
{
    const struct elf_section *names = table ? elf_file_section_at(file, table->link) : NULL;
    size_t length = strlen(function);
    Elf64_Sym symbol;

    for (size_t at = 0; names && at + sizeof symbol <= table->stored.size; at += sizeof symbol) {
        memcpy(&symbol, table->stored.data + at, sizeof symbol);

        const char *name = bytes_string_at(names->stored, symbol.st_name);

        if (symbol.st_shndx == SHN_UNDEF || strncmp(name, function, length) != 0 ||
            (name[length] && name[length] != '@'))
            continue;
        reply->is_indirect |= ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
            add_function(file, symbol.st_value, reply);
    }
}

static void search(void *function, int socket)
{
    struct reply reply = {REPLY_NOT_CONFINED};
    struct error err;
    struct stat status;
    int fd = -1;

    if (receive_token(socket, &(char){0}, &fd) && fstat(fd, &status) == 0 &&
        confine_this_process(&err)) {
        struct bytes bytes = {mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0),
                              (size_t)status.st_size};
        const struct elf_file *file =
            bytes.data == MAP_FAILED ? NULL : elf_file_from_bytes("", bytes, &err);

        reply.outcome =
            file && file->word_size == sizeof(uint64_t) ? REPLY_SEARCHED : REPLY_NOT_ELF;
        if (reply.outcome == REPLY_SEARCHED) {
            reply.has_all_symbols = elf_file_section_of_type(file, SHT_SYMTAB) != NULL;
            search_table(file, elf_file_section_of_type(file, SHT_SYMTAB), function, &reply);
            search_table(file, elf_file_section_of_type(file, SHT_DYNSYM), function, &reply);
        }
    }
    write_all(socket, &reply, sizeof reply);
}

static bool ask_child(int fd, const char *function, struct reply *reply, struct error *err)
{
    struct child child = {0};
    const _Atomic bool never_hurry = false;
    enum child_state state;

    if (!child_start(&child, "ringtape-symbol", search, (void *)function, err))
        return false;

    bool ok = send_token(child.socket, 0, fd) && child_await_word(&child, &never_hurry, &state) &&
              read(child.socket, reply, sizeof *reply) == sizeof *reply &&
              reply->outcome != REPLY_NOT_CONFINED;

    child_end(&child);
    return ok || fail(err, "its symbols could not be read");
}

/* "libc" is libc.so.6 and libc-2.31.so, but not libcap.so. */
static bool goes_by(const char *path, const char *name)
{
    const char *base = path_base_name(path), *rest = base + strnlen(base, strlen(name));

    return starts_with(base, name) &&
           (!*rest || starts_with(rest, ".so") || same_string(rest, " (deleted)") ||
            (rest[0] == '-' && rest[1] >= '0' && rest[1] <= '9') ||
            (rest[0] == '.' && strstr(base, ".so")));
}

/* Through map_files, which also reaches into a container, and to a file that was replaced since. */
static char *find_mapped(uint32_t pid, const char *binary)
{
    struct tape_process process = {0};
    char *path = NULL;

    proc_read_process(pid, PROCESS_MAPPINGS, &process, &(struct process_stat){0});
    array_each (mapping, &process.mappings)
        if (!path && mapping->inode &&
            (*binary == '/' ? same_string(mapping->path, binary) : goes_by(mapping->path, binary)))
            path = string_printf("/proc/%u/map_files/%llx-%llx", pid,
                                 (unsigned long long)mapping->start,
                                 (unsigned long long)mapping->start + mapping->size);
    wire_free(&tape_process_schema, &process);
    return path;
}

static char *find_in_folders(const char *folders, const char *binary, bool is_library)
{
    char *list = string_copy(folders), *rest = list, *path = NULL;

    for (const char *folder; !path && (folder = strsep(&rest, ":"));) {
        char *pattern = string_printf("%s/%s%s", folder, binary, is_library ? "*" : "");
        glob_t found = {0};

        if (*folder && glob(pattern, 0, NULL, &found) == 0)
            /* From the end, since libc.so may be a linker's script, and libc.so.6 is not. */
            for (size_t i = found.gl_pathc; !path && i-- > 0;)
                path = goes_by(found.gl_pathv[i], binary) ? string_copy(found.gl_pathv[i]) : NULL;
        globfree(&found);
        free(pattern);
    }
    free(list);
    return path;
}

static char *find_binary(const struct target *target, const char *binary)
{
#if defined(__x86_64__)
    static const char system[] = "/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib";
#else
    static const char system[] = "/usr/local/lib:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib";
#endif
    char *path = NULL;

    array_each (root, &target->roots)
        if (!path && target->kind == TARGET_PIDS && (*binary == '/' || !strchr(binary, '/')))
            path = find_mapped(root->pid, binary);
    if (path || strchr(binary, '/'))
        return path ?: string_copy(binary);
    path = find_in_folders(or_empty(getenv("LD_LIBRARY_PATH")), binary, true);
    path = path ?: find_in_folders(or_empty(getenv("PATH")), binary, false);
    path = path ?: starts_with(binary, "lib") ? find_in_folders(system, binary, true) : NULL;
    return path ?: string_copy(binary);
}

bool function_place_find(struct function_place *place, const struct target *target,
                         const char *binary, const char *function, struct error *err)
{
    struct reply reply = {0};
    struct stat status;

    place->path = find_binary(target, binary);
    if (stat(place->path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(err, "%s is not a regular file", binary);
    place->fd = open(place->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (place->fd < 0)
        return fail_errno(err, errno, "cannot open %s", binary) ||
               fail_advice(err, "give the path of the program or library.");
    if (!ask_child(place->fd, function, &reply, err))
        return fail_context(err, "%s", binary);
    if (reply.outcome != REPLY_SEARCHED)
        return fail(err, "%s is not a 64-bit program or library", binary);
    if (reply.is_indirect)
        return fail(err, "%s has several versions of %s, and picks one when it is loaded", binary,
                    function) ||
               fail_advice(err, "probe a function that calls it.");
    if (!reply.count)
        return fail(err, "%s has no function %s", binary, function) ||
               fail_advice(err, "%s",
                           reply.has_all_symbols
                               ? "'nm' lists its functions, by the names to give here. "
                                 "One that was inlined everywhere has none."
                               : "it is stripped, and has only those that 'nm -D' lists.");
    for (size_t i = 0; i < MIN(reply.count, MAX_NAMESAKES); i++)
        array_push(&place->offsets, reply.offsets[i]);
    return true;
}

void function_place_free(struct function_place *place)
{
    close_fd(&place->fd);
    free(place->path);
    array_free(&place->offsets);
}
