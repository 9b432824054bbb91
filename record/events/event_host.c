#include "record/events/event_host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "record/host/perf_open.h"

#define USUAL_CPU_HZ UINT64_C(3000000000)
/* Long enough for every PMU, and unlike a frequency under no limit. */
#define PROBE_PERIOD UINT64_C(1048576)

const struct event_host *event_host_or_default(const struct event_host *host)
{
    static const struct event_host here = {"", try_event};

    return host ? host : &here;
}

PRINTF_LIKE(2, 0)
static char *host_path(const struct event_host *host, const char *format, va_list args)
{
    char *inner = string_vprintf(format, args), *path = string_printf("%s%s", host->root, inner);

    free(inner);
    return path;
}

char *event_host_read(const struct event_host *host, const char *path_format, ...)
{
    struct buffer content = {0};
    va_list args;

    va_start(args, path_format);
    char *path = host_path(host, path_format, args), *text = NULL;
    va_end(args);

    if (read_file_at(AT_FDCWD, path, 16 * MIB, &content)) {
        content.size -= content.size && content.data[content.size - 1] == '\n';
        text = buffer_take_string(&content);
    }

    int code = errno;

    buffer_free(&content);
    free(path);
    errno = code;
    return text;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

string_array event_host_list(const struct event_host *host, const char *path_format, ...)
{
    string_array names = {0};
    va_list args;

    va_start(args, path_format);
    char *path = host_path(host, path_format, args);
    va_end(args);

    DIR *dir = opendir(path);

    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        if (entry->d_name[0] != '.')
            array_push(&names, string_copy(entry->d_name));
    if (dir)
        closedir(dir);
    free(path);
    array_sort(&names, compare_names);
    return names;
}

/* The value of the first line "KEY : VALUE", for the caller to free; or NULL. */
static char *cpu_info(const struct event_host *host, const char *key)
{
    char *text = event_host_read(host, "/proc/cpuinfo"), *rest = text, *found = NULL;

    for (const char *line; !found && (line = strsep(&rest, "\n"));) {
        const char *value = strstr(line, ": ");

        if (value && starts_with(line, key))
            found = string_copy(value + 2);
    }
    free(text);
    return found;
}

char *event_host_cpu_model(const struct event_host *host)
{
    return cpu_info(host, "model name");
}

uint64_t event_host_cpu_hz(const struct event_host *host)
{
    char *khz = event_host_read(host, "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
    char *mhz = khz ? NULL : cpu_info(host, "cpu MHz");
    double hz = khz ? strtod(khz, NULL) * 1e3 : strtod(or_empty(mhz), NULL) * 1e6;

    free(khz);
    free(mhz);
    return hz >= 1e7 && hz <= 1e11 ? (uint64_t)hz : USUAL_CPU_HZ;
}

static int probe_on(const struct event_host *host, const struct event *event, int pid, int cpu)
{
    struct perf_event_attr attr = event->attr;

    attr.disabled = true;
    if (attr.freq) {
        attr.freq = false;
        attr.sample_period = PROBE_PERIOD;
    }

    int code = host->try_open(&attr, pid, cpu);

    /* The kernel checks the right to kernel mode before it looks for the event. */
    if (code == EACCES && !attr.exclude_kernel) {
        attr.exclude_kernel = attr.exclude_hv = true;
        code = host->try_open(&attr, pid, cpu);
        /*
         * Some PMUs cannot tell the modes apart, so the event may exist for root. AMD's precise
         * one is among them, but there the user can do with less precision.
         */
        if (code == EINVAL && !attr.precise_ip)
            code = EACCES;
    }
    return code;
}

int event_host_probe(const struct event_host *host, const struct event *event)
{
    int code = probe_on(host, event, event->whole_cpus_only ? -1 : 0,
                        event->cpus.count ? (int)event->cpus.items[0] : -1);

    return code == EACCES || code == EPERM || code == ENOSYS ? 0 : code;
}

bool event_host_has_on_cpus(const struct event_host *host, const struct event *event)
{
    return probe_on(host, event, -1, event->cpus.count ? (int)event->cpus.items[0] : 0) == 0;
}

bool event_host_counts_cycles(const struct event_host *host)
{
    const struct event cycles = {
        .attr = {.size = sizeof cycles.attr,
                 .type = PERF_TYPE_HARDWARE,
                 .config = PERF_COUNT_HW_CPU_CYCLES,
                 .exclude_guest = true},
    };

    return event_host_probe(host, &cycles) == 0;
}
