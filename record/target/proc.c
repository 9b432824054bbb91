#include "record/target/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "format/proc_maps.h"
#include "format/support/file.h"
#include "format/support/text.h"

enum {
    MAX_FILE_BYTES = 1 << 20,
    MAX_MAPS_BYTES = 256 << 20,
    MAX_ARGUMENT_BYTES = 256 << 10,
    TASK_FLAG_KERNEL = 0x200000,
};

/* The fields of a stat file, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER = 14,
    STAT_SYSTEM,
    STAT_CHILDREN_USER,
    STAT_CHILDREN_SYSTEM,
    STAT_THREADS = 20,
    STAT_START = 22,
};

/* Start times count suspension, and the tape's clock does not. */
static uint64_t start_on_tape_clock(uint64_t ticks)
{
    uint64_t awake_ns = now_ns(), suspended_ns = clock_ns(CLOCK_BOOTTIME) - awake_ns;

    return ticks * PROC_TICK_NS > suspended_ns ? ticks * PROC_TICK_NS - suspended_ns : 0;
}

static bool read_stat_at(int dir_fd, const char *path, uint32_t pid, struct process_stat *stat)
{
    char text[1024];
    uint64_t fields[STAT_START + 1];
    int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);

    close_fd(&fd);
    text[MAX(size, 0)] = '\0';

    /* The name may hold anything, so the fields start after the last bracket. */
    char *at = strrchr(text, ')');

    if (!at || strlen(at) < sizeof ") S")
        return false;

    bool main_thread_exited = at[2] == 'Z' || at[2] == 'X';

    at += strlen(") S");
    for (int field = STAT_PARENT; field <= STAT_START; field++)
        fields[field] = strtoull(at, &at, 10);
    *stat = (struct process_stat){
        .pid = pid,
        .parent_pid = (uint32_t)fields[STAT_PARENT],
        .start_ticks = fields[STAT_START],
        .started_ns = start_on_tape_clock(fields[STAT_START]),
        .read_ns = now_ns(),
        .kernel_thread = fields[STAT_FLAGS] & TASK_FLAG_KERNEL,
        .main_thread_exited = main_thread_exited,
        .ended = main_thread_exited && fields[STAT_THREADS] <= 1,
        .own = {fields[STAT_USER] * PROC_TICK_NS, fields[STAT_SYSTEM] * PROC_TICK_NS},
        .children = {fields[STAT_CHILDREN_USER] * PROC_TICK_NS,
                     fields[STAT_CHILDREN_SYSTEM] * PROC_TICK_NS},
    };
    /* A process that is being reaped shows no threads, and zeros for its times. */
    return fields[STAT_THREADS] > 0;
}

static struct short_text proc_path(uint32_t pid, const char *name)
{
    struct short_text path;

    snprintf(path.text, sizeof path.text, "/proc/%u/%s", pid, name);
    return path;
}

bool proc_read_stat(uint32_t pid, struct process_stat *stat)
{
    return read_stat_at(AT_FDCWD, proc_path(pid, "stat").text, pid, stat);
}

bool proc_read_busy_time(struct cpu_time *time)
{
    enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFT_IRQ, FIELD_COUNT };
    char text[256] = "", *at = text + strlen("cpu");
    uint64_t ticks[FIELD_COUNT];
    int fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
    bool ok = fd >= 0 && read(fd, text, sizeof text - 1) > 0 && starts_with(text, "cpu ");

    close_fd(&fd);
    for (int field = 0; field < FIELD_COUNT; field++)
        ticks[field] = strtoull(at, &at, 10);
    *time = (struct cpu_time){(ticks[USER] + ticks[NICE]) * PROC_TICK_NS,
                              (ticks[SYSTEM] + ticks[IRQ] + ticks[SOFT_IRQ]) * PROC_TICK_NS};
    return ok;
}

static void list_numbers(int dir_fd, const char *path, u32_array *numbers)
{
    int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);

    if (!dir) {
        close_fd(&fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(dir));) {
        uint32_t number = (uint32_t)strtoul(entry->d_name, NULL, 10);

        if (number)
            array_push(numbers, number);
    }
    closedir(dir);
}

void proc_list_processes(u32_array *pids)
{
    list_numbers(AT_FDCWD, "/proc", pids);
}

void proc_list_threads(uint32_t pid, u32_array *tids)
{
    list_numbers(AT_FDCWD, proc_path(pid, "task").text, tids);
}

/* What follows `key` at the start of a line, or NULL. The rest of `text` is cut off. */
static char *cut_line_after(struct buffer *text, const char *key)
{
    for (char *rest = buffer_string(text), *line; (line = strsep(&rest, "\n"));)
        if (starts_with(line, key))
            return line + strlen(key);
    return NULL;
}

bool proc_read_status_number(uint32_t pid, const char *key, int base, uint64_t *number)
{
    struct buffer text = {0};
    const char *value = NULL;

    if (read_file_at(AT_FDCWD, proc_path(pid, "status").text, MAX_FILE_BYTES, &text))
        value = cut_line_after(&text, key);
    if (value)
        *number = strtoull(value, NULL, base);
    buffer_free(&text);
    return value != NULL;
}

static char *read_name(int dir_fd, const char *path, struct buffer *text)
{
    if (!read_file_at(dir_fd, path, MAX_FILE_BYTES, text) || !text->size)
        return NULL;
    return string_copy_n(buffer_string(text), text->size - 1);
}

static uint32_t read_inner_pid(int dir_fd, struct buffer *text)
{
    if (!read_file_at(dir_fd, "status", MAX_FILE_BYTES, text))
        return 0;

    const char *pids = cut_line_after(text, "NSpid:\t");
    const char *innermost = pids ? strrchr(pids, '\t') : NULL;

    return innermost ? (uint32_t)strtoul(innermost, NULL, 10) : 0;
}

/* In the hierarchy that perf events follow: the first version's, if it has their controller. */
static char *read_cgroup(int dir_fd, struct buffer *text)
{
    const char *unified = NULL;

    if (!read_file_at(dir_fd, "cgroup", MAX_FILE_BYTES, text))
        return NULL;
    for (char *rest = buffer_string(text), *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");

        const char *controllers = strsep(&line, ":");

        if (line && strstr(controllers, "perf_event"))
            return string_copy(line);
        if (line && !*controllers)
            unified = line;
    }
    return unified ? string_copy(unified) : NULL;
}

static char *read_executable(int task_fd)
{
    char path[PATH_MAX];
    ssize_t length = readlinkat(task_fd, "exe", path, sizeof path);

    return length > 0 ? string_copy_n(path, (size_t)length) : NULL;
}

static void read_arguments(int task_fd, string_array *arguments)
{
    char *text = memory_alloc(MAX_ARGUMENT_BYTES);
    int fd = openat(task_fd, "cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read_at(fd, text, MAX_ARGUMENT_BYTES, 0);

    close_fd(&fd);
    /* A program that sets its title pads it with terminators. */
    while (size > 0 && !text[size - 1])
        size--;
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(*array_last(arguments)) + 1)
        array_push(arguments, string_copy_n(text + at, (size_t)(size - at)));
    free(text);
}

bool proc_hides_mappings(uint32_t pid)
{
    int fd = open(proc_path(pid, "maps").text, O_RDONLY | O_CLOEXEC);
    bool hidden = fd < 0 && errno == EACCES;

    close_fd(&fd);
    return hidden;
}

/* False, with none, if the thread exits before the last is read. */
static bool read_mappings(int task_fd, struct tape_process *process)
{
    struct buffer text = {0};

    if (read_file_at(task_fd, "maps", MAX_MAPS_BYTES, &text))
        maps_add_code(buffer_string(&text), process);
    buffer_free(&text);
    return process->mappings.count > 0;
}

/* Fills in what is still missing of the facts that lie in memory; true once nothing is. */
static bool read_memory_facts(int task_fd, enum process_parts parts, struct tape_process *process)
{
    if (parts & PROCESS_IDENTITY && !process->executable)
        process->executable = read_executable(task_fd);
    if (parts & PROCESS_IDENTITY && !process->arguments.count)
        read_arguments(task_fd, &process->arguments);
    if (parts & PROCESS_MAPPINGS)
        return read_mappings(task_fd, process);
    return process->arguments.count > 0;
}

/*
 * Once the main thread has exited, only the other threads show the memory, and they may live for
 * microseconds. The oldest is likeliest to last, and else the youngest.
 */
static void read_memory_facts_through_threads(int dir_fd, enum process_parts parts,
                                              struct tape_process *process)
{
    enum { MAX_ATTEMPTS = 2000 };
    u32_array tids = {0};
    struct process_stat stat;
    bool done = false;

    for (int attempt = 0; !done && attempt < MAX_ATTEMPTS; attempt++) {
        char path[32];

        tids.count = 0;
        list_numbers(dir_fd, "task", &tids);
        if (tids.count < 2) {
            done = !read_stat_at(dir_fd, "stat", process->pid, &stat) || !stat.main_thread_exited ||
                   stat.ended;
            continue;
        }
        snprintf(path, sizeof path, "task/%u", tids.items[attempt % 2 ? tids.count - 1 : 1]);

        int task_fd = openat(dir_fd, path, O_PATH | O_CLOEXEC);

        errno = 0;
        done = task_fd >= 0 && (read_memory_facts(task_fd, parts, process) || errno == EACCES);
        close_fd(&task_fd);
    }
    array_free(&tids);
}

static void read_threads(int dir_fd, struct tape_process *process, struct buffer *text)
{
    u32_array tids = {0};

    list_numbers(dir_fd, "task", &tids);
    array_each (tid, &tids) {
        char path[32];

        snprintf(path, sizeof path, "task/%u/comm", *tid);

        char *name = read_name(dir_fd, path, text);

        if (name)
            array_push(&process->threads, (struct tape_thread){*tid, name});
    }
    array_free(&tids);
}

bool proc_read_process(uint32_t pid, enum process_parts parts, struct tape_process *process,
                       struct process_stat *stat)
{
    uint64_t before_ns = now_ns();
    int dir_fd = open(proc_path(pid, "").text, O_PATH | O_CLOEXEC);
    struct buffer text = {0};

    if (dir_fd < 0 || !read_stat_at(dir_fd, "stat", pid, stat)) {
        close_fd(&dir_fd);
        return false;
    }
    *process = (struct tape_process){
        .pid = pid,
        .parent_pid = stat->parent_pid,
        .started_ns = stat->started_ns,
        .before_ns = before_ns,
        .kernel_thread = stat->kernel_thread,
    };
    if (!stat->kernel_thread && !read_memory_facts(dir_fd, parts, process))
        read_memory_facts_through_threads(dir_fd, parts, process);
    if (parts & PROCESS_IDENTITY) {
        process->name = read_name(dir_fd, "comm", &text);
        process->inner_pid = read_inner_pid(dir_fd, &text);
        process->cgroup = read_cgroup(dir_fd, &text);
    }
    if (parts & PROCESS_THREADS)
        read_threads(dir_fd, process, &text);
    process->after_ns = now_ns();
    buffer_free(&text);
    close(dir_fd);
    return true;
}
