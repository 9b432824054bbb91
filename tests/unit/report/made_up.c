#include "tests/unit/report/made_up.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "format/support/file.h"
#include "report/command/run.h"
#include "tests/tools/write_profile.h"

/* Few, so that even small profiles are read on several threads. */
enum { SAMPLES_IN_A_BLOCK = 500 };

struct made_up *made_up_new(void)
{
    struct made_up *made_up = NEW(struct made_up);

    profile_init(&made_up->profile);
    made_up->profile.realtime_ns = MADE_UP_REALTIME_NS;
    array_push(&made_up->profile.recordings,
               (struct profile_recording){.id = now_ns(),
                                          .header = {.host = string_copy("alpha"),
                                                     .target = string_copy("./server"),
                                                     .machine = EM_X86_64,
                                                     .call_graph = CALL_GRAPH_FP},
                                          .health.complete = true});
    made_up_event(made_up, "cpu-clock");
    made_up_process(made_up, 100, "server");
    made_up->next[COLUMN_WEIGHT] = NS_PER_MS;
    return made_up;
}

struct profile_process *made_up_process(struct made_up *made_up, uint32_t pid, const char *name)
{
    struct profile *profile = &made_up->profile;

    array_push(&profile->processes,
               (struct profile_process){(uint32_t)profile->recordings.count - 1, pid,
                                        .name = string_copy(name)});
    made_up_thread(made_up, pid, name);
    return array_last(&profile->processes);
}

struct profile_thread *made_up_thread(struct made_up *made_up, uint32_t tid, const char *name)
{
    struct profile *profile = &made_up->profile;
    uint32_t row = (uint32_t)profile->threads.count;

    made_up->next[COLUMN_THREAD] = row;
    array_push(&profile->threads, (struct profile_thread){(uint32_t)profile->processes.count - 1,
                                                          tid, row, string_copy(name)});
    return array_last(&profile->threads);
}

struct profile_event *made_up_event(struct made_up *made_up, const char *name)
{
    struct profile *profile = &made_up->profile;
    bool off_cpu = same_string(name, "off-cpu"), clock = same_string(name, "cpu-clock");

    made_up->next[COLUMN_EVENT] = profile->events.count;
    array_push(&profile->events,
               (struct profile_event){string_copy(name), off_cpu || clock, off_cpu});
    array_push(&made_up_recording(made_up)->header.events,
               (struct tape_event){string_copy(name), off_cpu ? EVENT_OFF_CPU : EVENT_SAMPLING,
                                   .type = clock ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
                                   .frequency_hz = off_cpu ? 0 : 1000});
    return array_last(&profile->events);
}

void made_up_cgroup(struct made_up *made_up, const char *path)
{
    struct profile *profile = &made_up->profile;

    array_last(&profile->threads)->cgroup = (uint32_t)profile->cgroups.count;
    array_push(&profile->cgroups, (struct profile_cgroup){string_copy(path)});
}

static uint32_t find_image(struct profile *profile, const char *name)
{
    for (uint32_t i = 1; i < profile->images.count; i++)
        if (same_string(profile->images.items[i].name, name))
            return i;

    struct profile_image *image = array_add(&profile->images);

    image->name = string_copy(name);
    image->path = string_printf("%s%s", *name == '[' ? "" : "/opt/", name);
    image->machine = EM_X86_64;
    if (same_string(name, "[kernel]") || same_string(name, "[truncated]"))
        image->kind = name[1] == 'k' ? IMAGE_KERNEL : IMAGE_MARKER;
    return (uint32_t)profile->images.count - 1;
}

static uint32_t find_file(struct profile *profile, const char *path)
{
    for (uint32_t i = 0; i < profile->files.count; i++)
        if (same_string(profile->files.items[i].path, path))
            return i;
    array_add(&profile->files)->path = string_copy(path);
    return (uint32_t)profile->files.count - 1;
}

static uint32_t find_function(struct profile *profile, uint32_t image, const char *name)
{
    for (uint32_t i = 1; i < profile->functions.count; i++)
        if (profile->functions.items[i].image == image &&
            same_string(profile->functions.items[i].name, name))
            return i;
    array_push(&profile->functions, (struct profile_function){string_copy(name), .image = image});
    return (uint32_t)profile->functions.count - 1;
}

/* Ends `text` at `separator`, and gives what followed it, or "". */
static char *split_at(char *text, char separator)
{
    char *at = strchrnul(text, separator);

    if (*at)
        *at++ = '\0';
    return at;
}

static uint32_t find_frame(struct made_up *made_up, char *text, uint32_t inlined_into)
{
    struct profile *profile = &made_up->profile;
    struct profile_frame frame = {.address = strtoull(split_at(text, '#'), NULL, 16),
                                  .inlined_into = inlined_into};
    char *file = split_at(text, '@'), *name = split_at(text, '!');
    const char *image = inlined_into ? frame_image(profile, inlined_into)->name : "server";

    frame.line = (uint32_t)strtoul(split_at(file, ':'), NULL, 10);
    frame.file = find_file(profile, file);
    if (*name || same_string(text, "[truncated]"))
        image = text;
    frame.function = find_function(profile, find_image(profile, image), *name ? name : text);

    uint64_t key[] = {frame.function, frame.address, frame.file, frame.line, inlined_into};
    uint32_t row = interner_add(&made_up->frames, (struct bytes){(uint8_t *)key, sizeof key});

    if (row == profile->frames.count)
        array_push(&profile->frames, frame);
    return row;
}

static uint32_t find_stack(struct made_up *made_up, const char *text)
{
    char *copy = string_copy(text), *calls = copy;
    uint32_t stack = 0;

    for (char *call; (call = strsep(&calls, ";"));) {
        uint32_t frame = 0, caller = stack;

        for (char *inlined; (inlined = strsep(&call, "|"));)
            frame = find_frame(made_up, inlined, frame);
        stack = id_map_get(&made_up->stacks, caller, frame);
        if (!stack) {
            stack = (uint32_t)made_up->profile.stacks.count;
            array_push(&made_up->profile.stacks, (struct profile_stack){caller, frame});
            id_map_set(&made_up->stacks, caller, frame, stack);
        }
    }
    free(copy);
    return stack;
}

void made_up_samples(struct made_up *made_up, size_t count, const char *stack)
{
    struct profile_recording *recording = made_up_recording(made_up);
    uint64_t *next = made_up->next;

    next[COLUMN_STACK] = find_stack(made_up, stack);
    for (size_t i = 0; i < count; i++) {
        sample_block_add(&made_up->samples, next);
        next[COLUMN_TIME] += next[COLUMN_WEIGHT];
    }
    recording->end_ns = MAX(recording->end_ns, next[COLUMN_TIME]);
    recording->health.samples += count;
    if (thread_process(&made_up->profile, (uint32_t)next[COLUMN_THREAD])->idle)
        recording->health.idle_samples += count;
    made_up->profile.sample_count += count;
}

struct profile_function *made_up_function(struct made_up *made_up, const char *name)
{
    array_each (function, &made_up->profile.functions)
        if (same_string(function->name, name))
            return function;
    ck_abort_msg("there is no function %s", name);
    return NULL;
}

void made_up_write(struct made_up *made_up, const char *path)
{
    unlink(path);
    ASSERT_OK(
        write_whole_profile(path, &made_up->profile, &made_up->samples, SAMPLES_IN_A_BLOCK, &err));
    profile_free(&made_up->profile);
    sample_block_free(&made_up->samples);
    interner_free(&made_up->frames);
    id_map_free(&made_up->stacks);
    free(made_up);
}

void enter_empty_folder(void)
{
    char name[] = "folder-XXXXXX";

    ck_assert(mkdtemp(name) && chdir(name) == 0);
}

/* Returns what `target` was. */
static int redirect(int target, int fd)
{
    int saved = dup(target);

    ck_assert(fd >= 0 && dup2(fd, target) == target);
    close(fd);
    return saved;
}

static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
}

static struct outcome run_into(int out_fd, const char *arguments)
{
    static struct buffer messages;
    char *words = string_printf("rpt %s", arguments), *rest = words;
    string_array argv = {0};

    for (char *word; (word = strsep(&rest, " "));)
        if (*word)
            array_push(&argv, word);
    array_push(&argv, NULL);

    int out = redirect(STDOUT_FILENO, out_fd), err = redirect(STDERR_FILENO, create(".err"));
    int status = report_run((int)argv.count - 1, argv.items);

    close(redirect(STDOUT_FILENO, out));
    close(redirect(STDERR_FILENO, err));
    ck_assert(read_file_at(AT_FDCWD, ".err", GIB, &messages));
    array_free(&argv);
    free(words);
    return (struct outcome){status, .err = buffer_string(&messages)};
}

static struct outcome run_formatted(const char *extra, const char *format, va_list args)
    PRINTF_LIKE(2, 0);

static struct outcome run_formatted(const char *extra, const char *format, va_list args)
{
    static struct buffer out;
    char *given = string_vprintf(format, args), *arguments = string_printf("%s %s", extra, given);
    struct outcome outcome = run_into(create(".out"), arguments);

    ck_assert(read_file_at(AT_FDCWD, ".out", GIB, &out));
    outcome.out = buffer_string(&out);
    free(arguments);
    free(given);
    return outcome;
}

#define RUN(extra, format)                                                                         \
    ({                                                                                             \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        struct outcome outcome_ = run_formatted(extra, format, args);                              \
        va_end(args);                                                                              \
        outcome_;                                                                                  \
    })

struct outcome run_rpt(const char *arguments, ...)
{
    return RUN("", arguments);
}

static void *read_screen(void *master)
{
    static struct buffer screen;

    screen.size = 0;
    for (ssize_t got; (got = read(*(int *)master, buffer_room(&screen, KIB), KIB)) > 0;)
        screen.size += (size_t)got;
    return buffer_string(&screen);
}

struct outcome run_rpt_on_terminal(unsigned width, unsigned height, const char *arguments)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    struct termios modes = {0};
    pthread_t reader;
    void *screen;

    if (master < 0 || unlockpt(master) != 0)
        SKIP("there are no pseudo-terminals");

    int slave = open(ptsname(master), O_RDWR | O_NOCTTY);

    ck_assert(tcgetattr(slave, &modes) == 0);
    cfmakeraw(&modes);
    tcsetattr(slave, TCSANOW, &modes);
    ioctl(slave, TIOCSWINSZ, &(struct winsize){(uint16_t)height, (uint16_t)width});
    setenv("NO_COLOR", "1", true);
    setenv("LC_ALL", "C.UTF-8", true);
    unsetenv("COLUMNS");
    ck_assert(pthread_create(&reader, NULL, read_screen, &master) == 0);

    struct outcome outcome = run_into(slave, arguments);

    pthread_join(reader, &screen);
    close(master);
    outcome.out = screen;
    return outcome;
}

const char *rpt_rows(const char *arguments, ...)
{
    static struct buffer rows;
    struct outcome outcome = RUN("--no-header", arguments);

    ck_assert_msg(outcome.status == 0, "rpt exited with %d: %s", outcome.status, outcome.err);
    rows.size = 0;
    for (const char *at = outcome.out; *at; at++) {
        bool after_word = at > outcome.out && !strchr(" \n", at[-1]);

        if (*at == '\n' ? at[1] : *at != ' ' || after_word)
            buffer_put_u8(&rows, *at == '\n' ? '|' : (uint8_t)*at);
    }
    return buffer_string(&rows);
}

json_t *rpt_json(const char *arguments, ...)
{
    static json_t *root;
    struct outcome outcome = RUN("--format json", arguments);
    json_error_t error;

    ck_assert_msg(outcome.status == 0, "rpt exited with %d: %s", outcome.status, outcome.err);
    json_decref(root);
    root = json_loads(outcome.out, JSON_REJECT_DUPLICATES, &error);
    ck_assert_msg(root, "%s, on line %d of the JSON", error.text, error.line);
    return root;
}

json_t *json_at(json_t *root, const char *path)
{
    char *copy = string_copy(path), *rest = copy;

    for (char *key; (key = strsep(&rest, "."));)
        root = json_is_array(root) ? json_array_get(root, strtoul(key, NULL, 10))
                                   : json_object_get(root, key);
    free(copy);
    ck_assert_msg(root, "the JSON has no %s", path);
    return root;
}
