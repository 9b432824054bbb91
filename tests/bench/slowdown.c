/*
 * slowdown RECORDER_PID SECONDS REQUEST: how much a running recorder slows a server down.
 *
 * It writes REQUEST's lines to standard output, and awaits as many on standard input, over and
 * over. Slices of a few milliseconds with and without one cost are paired, in random order, so that
 * the machine's drift cancels. Server and client share one CPU, which so is never idle.
 *
 * For SECONDS the cost is the kernel's: the recorder's events are switched on and off. For as long
 * again it is the recorder's own: it is moved onto that CPU and off it. Each result goes to
 * standard error, in percent, with the half width of its 95% interval.
 */
#include <dirent.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/support/console.h"
#include "format/support/hash.h"
#include "format/support/units.h"

#define SLICE_NS (2 * NS_PER_MS)

struct trial {
    const char *request;
    size_t lines, requests_a_slice;
    int own_cpu, other_cpu;
    u32_array events, threads; /* the recorder's */
};

static void list_numbers(int pid, const char *folder, u32_array *numbers)
{
    char *path = string_printf("/proc/%d/%s", pid, folder);
    DIR *listing = opendir(path);

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            array_push(numbers, (uint32_t)strtoul(entry->d_name, NULL, 10));
    if (listing)
        closedir(listing);
    free(path);
}

static bool find_recorder(struct trial *trial, int pid, struct error *err)
{
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    u32_array numbers = {0};
    uint64_t id;

    list_numbers(pid, "task", &trial->threads);
    list_numbers(pid, "fd", &numbers);
    array_each (number, &numbers) {
        int fd = (int)syscall(SYS_pidfd_getfd, pidfd, *number, 0);

        if (ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0)
            array_push(&trial->events, (uint32_t)fd);
        else
            close(fd);
    }
    array_free(&numbers);
    return trial->events.count || fail(err, "cannot reach the events of process %d", pid);
}

static void set_events(const struct trial *trial, bool on)
{
    array_each (fd, &trial->events)
        ioctl((int)*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void set_recorder(const struct trial *trial, bool near)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(near ? trial->own_cpu : trial->other_cpu, &cpus);
    array_each (tid, &trial->threads)
        sched_setaffinity((pid_t)*tid, sizeof cpus, &cpus);
}

static size_t count_lines(const char *text, size_t size)
{
    size_t count = 0;

    for (size_t i = 0; i < size; i++)
        count += text[i] == '\n';
    return count;
}

/* Ends the program if the server has gone. */
static void ask(const struct trial *trial)
{
    ssize_t size = write(STDOUT_FILENO, trial->request, strlen(trial->request));
    char reply[4096];

    for (size_t lines = 0; size > 0 && lines < trial->lines;)
        if ((size = read(STDIN_FILENO, reply, sizeof reply)) > 0)
            lines += count_lines(reply, (size_t)size);
    if (size <= 0)
        exit(EXIT_FAILURE);
}

static double time_slice(const struct trial *trial)
{
    uint64_t began_ns = now_ns();

    for (size_t i = 0; i < trial->requests_a_slice; i++)
        ask(trial);
    return (double)(now_ns() - began_ns);
}

static void estimate(const struct trial *trial, void (*set)(const struct trial *, bool),
                     uint64_t duration_ns)
{
    size_t count = 0;
    double base = 0, sum = 0, squares = 0;

    for (uint64_t end_ns = now_ns() + duration_ns; count < 2 || now_ns() < end_ns; count++) {
        bool first = hash_pair(count, end_ns) & 1;
        double ns[2];

        set(trial, first);
        ns[first] = time_slice(trial);
        set(trial, !first);
        ns[!first] = time_slice(trial);
        base += ns[0];
        sum += ns[1] - ns[0];
        squares += (ns[1] - ns[0]) * (ns[1] - ns[0]);
    }

    double pairs = (double)count;
    double deviation = sqrt((squares - sum * sum / pairs) / (pairs - 1));

    fprintf(stderr, "%.2f %.2f ", 100 * sum / base, 100 * 1.96 * deviation * sqrt(pairs) / base);
}

int main(int argc, char **argv)
{
    enum { WARM_UP_SLICES = 100 };
    static struct trial trial;
    struct console console = {"slowdown"};
    struct error err = {0};

    if (argc != 4)
        return 2;

    uint64_t duration_ns = (uint64_t)(strtod(argv[2], NULL) * NS_PER_S);

    trial.request = argv[3];
    trial.lines = count_lines(argv[3], strlen(argv[3]));
    trial.own_cpu = sched_getcpu();
    trial.other_cpu = trial.own_cpu == 0;
    if (!find_recorder(&trial, (int)strtol(argv[1], NULL, 10), &err))
        return console_fail(&console, &err);
    set_recorder(&trial, false);
    for (uint64_t end_ns = now_ns() + WARM_UP_SLICES * SLICE_NS; now_ns() < end_ns;) {
        ask(&trial);
        trial.requests_a_slice++;
    }
    trial.requests_a_slice = trial.requests_a_slice / WARM_UP_SLICES + 1;
    estimate(&trial, set_events, duration_ns);
    set_events(&trial, true);
    estimate(&trial, set_recorder, duration_ns);
    fprintf(stderr, "\n");
    return 0;
}
