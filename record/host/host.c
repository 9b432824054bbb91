#include "record/host/host.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "format/elf/build_id_note.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"

enum { MAX_FILE_BYTES = 64 << 10, MAX_CPUS = 1 << 16 };

/* The kernel gives its first pid namespace this inode. */
#define FIRST_PID_NAMESPACE 0xeffffffc

/* The first of a file's first `max_lines` lines that holds `part`, to be freed; or NULL. */
static char *find_line(const char *path, const char *part, size_t max_lines)
{
    FILE *file = fopen(path, "re");
    char *line = NULL, *found = NULL;
    size_t capacity = 0;

    while (file && !found && max_lines-- && getline(&line, &capacity, file) > 0)
        if (strstr(line, part))
            found = string_copy_n(line, strcspn(line, "\n"));
    if (file)
        fclose(file);
    free(line);
    return found;
}

static char *first_line(const char *path)
{
    return find_line(path, "", 1);
}

int64_t host_kernel_setting(const char *name, int64_t fallback)
{
    char *path = string_printf("/proc/sys/kernel/%s", name), *line = first_line(path);
    int64_t value = line ? strtoll(line, NULL, 10) : fallback;

    free(line);
    free(path);
    return value;
}

uint64_t host_max_sample_rate_hz(void)
{
    /* The kernel's clock events fire no faster than this, whatever the setting. */
    const int64_t ceiling_hz = 100000;
    int64_t hz = host_kernel_setting("perf_event_max_sample_rate", ceiling_hz);

    return (uint64_t)(hz > 0 ? MIN(hz, ceiling_hz) : ceiling_hz);
}

bool cpu_list_parse(const char *text, u32_array *cpus)
{
    for (char *end;; text = end + 1) {
        unsigned long first = strtoul(text, &end, 10), last = first;

        if (end != text && *end == '-') {
            text = end + 1;
            last = strtoul(text, &end, 10);
        }
        if (end == text || last < first || last >= MAX_CPUS)
            return false;
        while (first <= last)
            array_push(cpus, (uint32_t)first++);
        if (*end != ',')
            return !*end;
    }
}

/* For a container without /sys. */
static void list_cpus_from_proc(u32_array *cpus)
{
    FILE *file = fopen("/proc/stat", "re");
    char line[256];

    while (file && fgets(line, sizeof line, file) && starts_with(line, "cpu"))
        if (line[strlen("cpu")] != ' ')
            array_push(cpus, (uint32_t)strtoul(line + strlen("cpu"), NULL, 10));
    if (file)
        fclose(file);
}

bool host_online_cpus(u32_array *cpus, struct error *err)
{
    static const char path[] = "/sys/devices/system/cpu/online";
    char *line = first_line(path);

    if (!line)
        list_cpus_from_proc(cpus);

    bool ok = line ? cpu_list_parse(line, cpus) : cpus->count > 0;

    free(line);
    return ok || fail(err, "cannot read the list of CPUs in %s", path);
}

/* The kernel removes this folder when the CPU goes, and makes a new one when it returns. */
uint64_t host_cpu_generation(uint32_t cpu)
{
    char path[64];
    struct stat status;

    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%u/topology", cpu);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static bool clock_is_shifted(void)
{
    char *line = find_line("/proc/self/timens_offsets", "monotonic", 2);
    bool shifted = line && strpbrk(line, "123456789");

    free(line);
    return shifted;
}

bool host_check_namespaces(struct error *err)
{
    char self[16] = "";

    if (readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid()) {
        error_set(err, 0, false, "/proc is not mounted, or shows another pid namespace");
        return fail_advice(err, "mount it with 'mount -t proc proc /proc', or give unshare the "
                                "option --mount-proc.");
    }
    if (clock_is_shifted()) {
        error_set(err, 0, false, "a time namespace shifts this process's clock from the kernel's");
        return fail_advice(err, "run " REC_NAME " outside it. It can record processes inside.");
    }
    return true;
}

/* It is among the first symbols, and the whole list takes the kernel long to write. */
static uint64_t read_kernel_symbol(const char *line_end)
{
    enum { MAX_LINES = 4096 };
    char *line = find_line("/proc/kallsyms", line_end, MAX_LINES);
    uint64_t address = line ? strtoull(line, NULL, 16) : 0;

    free(line);
    return address;
}

bool host_shows_kernel_addresses(void)
{
    /* Some arm64 kernels do not list _text. */
    return read_kernel_symbol(" _stext\n") != 0;
}

static char *read_cpu_model(void)
{
    char *line = find_line("/proc/cpuinfo", "model name\t: ", 16);
    char *model = line ? string_copy(strchr(line, ':') + 2) : NULL;

    free(line);
    return model;
}

#if defined(__x86_64__)
enum { MACHINE = EM_X86_64 };

static uint64_t read_cpu_counter(void)
{
    return __builtin_ia32_rdtsc();
}

static uint64_t read_pointer_auth_mask(void)
{
    return 0;
}
#elif defined(__aarch64__)
enum { MACHINE = EM_AARCH64 };

static uint64_t read_cpu_counter(void)
{
    uint64_t count;

    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
}

/* XPACLRI clears the signature's bits of a user address, and does nothing on a CPU without them. */
static uint64_t read_pointer_auth_mask(void)
{
    const uint64_t user_address = ~(UINT64_C(1) << 55);
    register uint64_t link __asm__("x30") = user_address;

    __asm__("hint #7" : "+r"(link));
    return user_address ^ link;
}
#else
#error "Ringtape records on x86-64 and arm64"
#endif

void host_describe(struct tape_header *header)
{
    struct utsname names = {0};
    struct stat pid_namespace;

    uname(&names);
    header->recorder = string_copy("rec " PACKAGE_VERSION);
    header->host = string_copy(names.nodename);
    header->boot_id = first_line("/proc/sys/kernel/random/boot_id");
    header->kernel_release = string_copy(names.release);
    header->kernel_build_id = running_kernel_build_id();
    header->kernel_text = read_kernel_symbol(" _text\n");
    header->machine = MACHINE;
    header->cpu_model = read_cpu_model();
    header->max_stack = (uint32_t)host_kernel_setting("perf_event_max_stack", 127);
    header->pointer_auth_mask = read_pointer_auth_mask();
    header->inner_pid_namespace = stat("/proc/self/ns/pid", &pid_namespace) == 0 &&
                                  pid_namespace.st_ino != FIRST_PID_NAMESPACE;
}

/* The closest of a few tries, since the thread may be preempted between the two. */
static void read_clock_and_counter(uint64_t *time_ns, uint64_t *count)
{
    uint64_t best_ns = UINT64_MAX;

    for (int try = 0; try < 8; try++) {
        uint64_t before_ns = now_ns(), between = read_cpu_counter(), span_ns = now_ns() - before_ns;

        if (span_ns <= best_ns) {
            best_ns = span_ns;
            *time_ns = before_ns + span_ns / 2;
            *count = between;
        }
    }
}

void host_stamp_segment(struct tape_header *header)
{
    uint64_t earlier_ns = header->segment_start_ns, earlier_count = header->tsc;

    read_clock_and_counter(&header->segment_start_ns, &header->tsc);
    header->realtime_ns = clock_ns(CLOCK_REALTIME);
    if (earlier_ns && earlier_ns < header->segment_start_ns && earlier_count < header->tsc)
        header->tsc_hz = (uint64_t)((double)(header->tsc - earlier_count) * NS_PER_S /
                                    (double)(header->segment_start_ns - earlier_ns));
}
