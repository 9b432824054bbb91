#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "format/generic_event.h"
#include "format/support/text.h"
#include "record/events/event_host.h"
#include "tests/unit/test.h"

enum { CORE_TYPE = 4, ATOM_TYPE = 10, UNCORE_TYPE = 20 };

static void put_file(const char *path, const char *content)
{
    char *folder = string_copy(path);

    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(folder, 0700);
    }
    free(folder);

    FILE *file = fopen(path, "w");

    ck_assert_ptr_nonnull(file);
    fprintf(file, "%s\n", content);
    ck_assert_int_eq(fclose(file), 0);
}

static int opens_all(const struct perf_event_attr *attr UNUSED, int pid UNUSED, int cpu UNUSED)
{
    return 0;
}

static int opens_no_hardware(const struct perf_event_attr *attr, int pid UNUSED, int cpu UNUSED)
{
    return attr->type == PERF_TYPE_SOFTWARE ? 0 : ENOENT;
}

#define DEVICES "/sys/bus/event_source/devices/"

static struct event_host plain_host(void)
{
    put_file("plain/proc/cpuinfo", "model name\t: Made up\ncpu MHz\t\t: 2000.000");
    put_file("plain" DEVICES "cpu/type", "4");
    put_file("plain" DEVICES "cpu/format/event", "config:0-7,32-35");
    put_file("plain" DEVICES "cpu/format/umask", "config:8-15");
    put_file("plain" DEVICES "cpu/format/edge", "config:18");
    put_file("plain" DEVICES "cpu/format/ldlat", "config1:0-15");
    put_file("plain" DEVICES "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
    put_file("plain" DEVICES "uncore_imc_0/type", "20");
    put_file("plain" DEVICES "uncore_imc_0/cpumask", "0,8");
    put_file("plain" DEVICES "uncore_imc_0/events/reads", "config=4");
    put_file("plain" DEVICES "uncore_imc_0/events/reads.unit", "MiB");
    put_file("plain" DEVICES "uncore_imc_0/events/reads.scale", "6.103515625e-5");
    put_file("plain" DEVICES "uncore_imc_1/type", "21");
    put_file("plain" DEVICES "uncore_imc_1/cpumask", "0,8");
    put_file("plain" DEVICES "uncore_imc_1/events/reads", "config=4");
    put_file("plain/sys/kernel/tracing/events/header_page", "");
    put_file("plain/sys/kernel/tracing/events/sched/enable", "0");
    put_file("plain/sys/kernel/tracing/events/sched/sched_switch/id", "316");
    put_file("plain/sys/kernel/tracing/events/sched/sched_wakeup/id", "318");
    return (struct event_host){"plain", opens_all};
}

static struct event_host virtual_host(void)
{
    put_file("virtual/proc/cpuinfo", "cpu MHz\t\t: 2000.000");
    return (struct event_host){"virtual", opens_no_hardware};
}

static struct event_host hybrid_host(void)
{
    put_file("hybrid" DEVICES "cpu_core/type", "4");
    put_file("hybrid" DEVICES "cpu_core/cpus", "0-3");
    put_file("hybrid" DEVICES "cpu_core/events/slots", "config=0x400");
    put_file("hybrid" DEVICES "cpu_atom/type", "10");
    put_file("hybrid" DEVICES "cpu_atom/cpus", "4-5,7");
    return (struct event_host){"hybrid", opens_all};
}

/* Each test runs in a process of its own, and keeps what it resolved here until it ends. */
static struct event_set set;

static bool resolve_as(struct event_request request, const char *list, struct error *err)
{
    char *copy = (char *)list;

    event_set_free(&set);
    request.lists = (string_array){&copy, list ? 1 : 0};
    return event_set_resolve(&set, &request, err);
}

static bool resolve(struct event_host host, const char *list, struct error *err)
{
    return resolve_as((struct event_request){.host = &host}, list, err);
}

static bool resolve_to_count(struct event_host host, const char *list, struct error *err)
{
    return resolve_as((struct event_request){.host = &host, .counting = true}, list, err);
}

static const struct perf_event_attr *only_attr(void)
{
    ck_assert_uint_eq(set.events.count, 1);
    return &set.events.items[0].attr;
}

static const char *modes_of(const struct perf_event_attr *attr)
{
    return attr->exclude_kernel ? "u" : attr->exclude_user ? "k" : "uk";
}

static const struct {
    const char *text, *name;
    uint32_t type;
    uint64_t config, period; /* 0: the default frequency */
    const char *modes;
} encodings[] = {
    {NULL, "cpu-clock", 1, 0, 0, "uk"},
    {"task-clock", "task-clock", 1, 1, 0, "uk"},
    {"faults:u", "faults:u", 1, 2, 0, "u"},
    {"cs:k", "cs:k", 1, 3, 0, "k"},
    {"cycles:uk", "cycles:uk", 0, 0, 0, "uk"},
    {"instructions", "instructions", 0, 1, 0, "uk"},
    {"branch-misses", "branch-misses", 0, 5, 0, "uk"},
    {"ref-cycles", "ref-cycles", 0, 9, 0, "uk"},
    {"L1-dcache-load-misses", "L1-dcache-load-misses", 3, 0x10000, 0, "uk"},
    {"LLC-stores", "LLC-stores", 3, 0x102, 0, "uk"},
    {"iTLB-prefetch-misses", "iTLB-prefetch-misses", 3, 0x10204, 0, "uk"},
    {"r00c0:u", "r00c0:u", 4, 0xc0, 0, "u"},
    {"r00c0:5000", "r00c0", 4, 0xc0, 5000, "uk"},
    {"sched:sched_switch", "sched:sched_switch", 2, 316, 1, "uk"},
    {"sched:sched_wakeup/period=10/k", "sched:sched_wakeup/period=10/k", 2, 318, 10, "k"},
    {"cpu/event=0x1c0,umask=2,edge,name=mine/u", "mine", 4, 0x1000402c0, 0, "u"},
    {"cpu/r1a8/", "cpu/r1a8/", 4, 0x1a8, 0, "uk"},
    {"cpu//u", "cpu//u", 4, 0, 0, "u"},
    {"cpu/period=4096/", "cpu/period=4096/", 4, 0, 4096, "uk"},
    {"mem-loads", "mem-loads", 4, 0x1cd, 0, "uk"},
    {"cycles/period=0x1000/", "cycles/period=0x1000/", 0, 0, 4096, "uk"},
    {"CPU_CLK_UNHALTED:100000000:0:1:1", "CPU_CLK_UNHALTED", 0, 0, 100000000, "uk"},
    {"CPU_CLK_UNHALTED:4000000", "CPU_CLK_UNHALTED", 0, 0, 4000000, "uk"},
    {"CPU_CYCLES:100000:0x00:0", "CPU_CYCLES:u", 0, 0, 100000, "u"},
    {"INST_RETIRED:6000:0:1:0", "INST_RETIRED:k", 0, 1, 6000, "k"},
};

TEST_EACH(each_form_gives_the_kernels_numbers, COUNT_OF(encodings))
{
    ASSERT_OK(resolve(plain_host(), encodings[_i].text, &err));

    const struct perf_event_attr *attr = only_attr();

    ck_assert_str_eq(set.events.items[0].name, encodings[_i].name);
    ck_assert_uint_eq(attr->type, encodings[_i].type);
    ck_assert_uint_eq(attr->config, encodings[_i].config);
    ck_assert_uint_eq(attr->freq, !encodings[_i].period);
    ck_assert_uint_eq(attr->sample_period, encodings[_i].period ? encodings[_i].period : 999);
    ck_assert_str_eq(modes_of(attr), encodings[_i].modes);
    ck_assert_uint_eq(set.notes.count, 0);
}

static const struct {
    const char *text, *message;
} mistakes[] = {
    {"cylces", "did you mean cycles?"},
    {"page_fault", "did you mean page-faults?"},
    {"CPU_CLK_UNHALTD:100000", "CPU_CLK_UNHALTED"},
    {"sched:sched_swich", "did you mean sched:sched_switch?"},
    {"sched_switch", "did you mean sched:sched_switch?"},
    {"zzzzzzzzzzzz", "--list-events"},
    {"cycles,", "an event is missing"},
    {"{cycles,faults", "braces"},
    {"cycles}", "braces"},
    {"cycles:", "nothing follows"},
    {":u", "name is missing"},
    {"cycles:x", "'x' is no modifier"},
    {"cycles:0", "COUNT must be a number above 0"},
    {"cycles:99999999999999999999", "COUNT must be"},
    {"cycles:1000:0:2", "must be 0 or 1"},
    {"cycles:1000:0:0:0", "both 0"},
    {"cycles:1000:0:1:1:1", "NAME:COUNT[:UNITMASK[:KERNEL[:USER]]]"},
    {"cpu/event=1", "closing /"},
    {"cpu/event=1/z", "modifiers"},
    {"cpu/umask=0x100/", "umask: the value does not fit in 8 bits"},
    {"cpu/umask=high/", "umask needs a number"},
    {"cpu/colour=1/", "its terms are edge, event, ldlat, umask"},
    {"gpu/event=1/", "no PMU named gpu"},
};

TEST_EACH(a_mistake_is_named_with_the_way_out, COUNT_OF(mistakes))
{
    ASSERT_FAILS(resolve(plain_host(), mistakes[_i].text, &err), mistakes[_i].message);
}

TEST(a_list_splits_at_commas_outside_terms_and_a_group_shares_its_modifiers)
{
    ASSERT_OK(resolve(plain_host(), "cpu/event=1,umask=2/,{cycles,faults}:u,cs", &err));
    ck_assert_uint_eq(set.events.count, 4);
    ck_assert_uint_eq(set.events.items[0].attr.config, 0x201);
    ck_assert_str_eq(set.events.items[1].name, "cycles:u");
    ck_assert_str_eq(set.events.items[2].name, "faults:u");
    ck_assert(set.events.items[2].modes_chosen);
    ck_assert(!set.events.items[3].modes_chosen);
}

TEST(an_events_own_rate_wins_over_the_options)
{
    const struct event_host host = plain_host();

    ASSERT_OK(resolve_as((struct event_request){.frequency_hz = 50, .host = &host},
                         "cycles:7000,faults,cs/freq=9/", &err));
    ck_assert(!set.events.items[0].attr.freq);
    ck_assert_uint_eq(set.events.items[0].attr.sample_period, 7000);
    ck_assert_uint_eq(set.events.items[1].attr.sample_freq, 50);
    ck_assert_uint_eq(set.events.items[2].attr.sample_freq, 9);
}

TEST(a_later_term_replaces_that_of_the_named_event)
{
    ASSERT_OK(resolve(plain_host(), "cpu/mem-loads,ldlat=28/pp", &err));
    ck_assert_uint_eq(only_attr()->config, 0x1cd);
    ck_assert_uint_eq(only_attr()->config1, 28);
    ck_assert_uint_eq(only_attr()->precise_ip, 2);
}

static int opens_precision_one(const struct perf_event_attr *attr, int pid UNUSED, int cpu UNUSED)
{
    return attr->precise_ip > 1 ? EOPNOTSUPP : 0;
}

TEST(capital_p_takes_the_highest_precision_that_works)
{
    const struct event_host host = {plain_host().root, opens_precision_one};

    ASSERT_OK(resolve(host, "cycles:P", &err));
    ck_assert_uint_eq(only_attr()->precise_ip, 1);
    ASSERT_FAILS(resolve(host, "cycles:ppp", &err), "modifier P");
}

/* AMD's precise PMU, which before Linux 6.2 takes no thread, and cannot leave a mode out. */
static int opens_as_amd_for_root(const struct perf_event_attr *attr, int pid, int cpu UNUSED)
{
    if (attr->precise_ip > 2)
        return EOPNOTSUPP;
    return attr->precise_ip && (pid != -1 || attr->exclude_kernel || attr->exclude_guest) ? EINVAL
                                                                                          : 0;
}

static int opens_as_amd_for_a_user(const struct perf_event_attr *attr, int pid, int cpu)
{
    return !attr->exclude_kernel || pid == -1 ? EACCES : opens_as_amd_for_root(attr, -1, cpu);
}

TEST(on_amd_precision_goes_to_those_who_can_have_it)
{
    const struct event_host root = {plain_host().root, opens_as_amd_for_root};
    const struct event_host user = {root.root, opens_as_amd_for_a_user};

    ASSERT_OK(resolve(root, "cycles:pp", &err));
    ck_assert_uint_eq(only_attr()->precise_ip, 2);
    ASSERT_OK(resolve(root, "cycles:P", &err));
    ck_assert_uint_eq(only_attr()->precise_ip, 2);
    ck_assert(!only_attr()->exclude_guest);
    ASSERT_OK(
        resolve_as((struct event_request){.on_threads = true, .host = &root}, "cycles:P", &err));
    ck_assert_uint_eq(only_attr()->precise_ip, 0);
    ASSERT_OK(resolve(user, "cycles:P", &err));
    ck_assert_uint_eq(only_attr()->type, PERF_TYPE_HARDWARE);
    ck_assert_uint_eq(only_attr()->precise_ip, 0);
    ASSERT_FAILS(resolve(user, "cycles:pp", &err), "modifier P");
}

TEST(a_pattern_gives_each_tracepoint_under_its_own_name)
{
    ASSERT_OK(resolve(plain_host(), "sched:*", &err));
    ck_assert_uint_eq(set.events.count, 2);
    ck_assert_str_eq(set.events.items[1].name, "sched:sched_wakeup");
    ASSERT_FAILS(resolve(virtual_host(), "sched:sched_switch", &err), "mount -t tracefs");
}

TEST(an_uncore_event_is_on_each_copy_of_its_pmu_and_has_a_unit)
{
    ASSERT_OK(resolve_to_count(plain_host(), "uncore_imc/reads/", &err));
    ck_assert_uint_eq(set.events.count, 2);

    const struct event *event = &set.events.items[0];

    ck_assert_uint_eq(event->attr.type, UNCORE_TYPE);
    ck_assert(event->whole_cpus_only && event_exists_on_cpu(event, 8));
    ck_assert(!event_exists_on_cpu(event, 1));
    ck_assert_str_eq(event->unit, "MiB");
    ck_assert_double_eq(event->scale, 1.0 / 16384);
}

TEST(ocounts_form_has_no_count)
{
    ASSERT_OK(resolve_to_count(plain_host(), "CPU_CLK_UNHALTED:0:0:1", &err));
    ck_assert_uint_eq(only_attr()->sample_period, 0);
    ck_assert_str_eq(modes_of(only_attr()), "u");
    ASSERT_FAILS(resolve_to_count(plain_host(), "CPU_CLK_UNHALTED:100000:0:1:1", &err),
                 "NAME[:UNITMASK[:KERNEL[:USER]]]");
}

TEST(default_counts_have_hardware_events_only_where_there_are_counters)
{
    ASSERT_OK(resolve_to_count(plain_host(), NULL, &err));
    ck_assert_uint_eq(set.events.count, 8);
    ASSERT_OK(resolve_to_count(virtual_host(), NULL, &err));
    ck_assert_uint_eq(set.events.count, 4);
    ck_assert_uint_eq(set.notes.count, 0);
}

static const struct {
    const char *text, *name;
    uint64_t rate;
    const char *note;
} fallbacks[] = {
    {"cycles", "cpu-clock", 999, "cannot count cycles, so cpu-clock"},
    {"cycles:ppu", "cpu-clock:u", 999, "cpu-clock"},
    {"CPU_CLK_UNHALTED:4000000", "cpu-clock", 2000000, "4,000,000 cycles at 2.0 GHz"},
    {"CPU_CLK_UNHALTED:100000:thread_p:1:0", "cpu-clock:k", 50000, "cpu-clock"},
    {"CPU_CLK_UNHALTED:6000", "cpu-clock", 10000, "cpu-clock"},
};

TEST_EACH(cycles_fall_back_to_the_clock_at_a_like_rate, COUNT_OF(fallbacks))
{
    ASSERT_OK(resolve(virtual_host(), fallbacks[_i].text, &err));
    ck_assert_str_eq(set.events.items[0].name, fallbacks[_i].name);
    ck_assert_uint_eq(only_attr()->type, PERF_TYPE_SOFTWARE);
    ck_assert_uint_eq(only_attr()->config, PERF_COUNT_SW_CPU_CLOCK);
    ck_assert_uint_eq(only_attr()->precise_ip, 0);
    ck_assert_uint_eq(only_attr()->sample_period, fallbacks[_i].rate);
    ck_assert_uint_eq(set.notes.count, 1);
    ck_assert_ptr_nonnull(strstr(set.notes.items[0], fallbacks[_i].note));
}

TEST(the_clock_is_not_sampled_twice_after_a_fall_back)
{
    ASSERT_OK(resolve(virtual_host(), "cpu-clock,cycles", &err));
    ck_assert_uint_eq(set.events.count, 1);
}

static int refuses_kernel_mode(const struct perf_event_attr *attr, int pid, int cpu)
{
    return attr->exclude_kernel ? opens_no_hardware(attr, pid, cpu) : EACCES;
}

TEST(a_missing_counter_is_found_out_without_the_right_to_kernel_mode)
{
    const struct event_host host = {virtual_host().root, refuses_kernel_mode};

    ASSERT_FAILS(resolve(host, "instructions", &err), "no hardware counters");
    ASSERT_OK(resolve(host, "cycles", &err));
    ck_assert_uint_eq(only_attr()->type, PERF_TYPE_SOFTWARE);
}

TEST(a_hybrid_cpu_gets_an_event_on_each_kind_of_core)
{
    ASSERT_OK(resolve(hybrid_host(), "instructions,r00c4,cpu-clock", &err));
    ck_assert_uint_eq(set.events.count, 5);

    const struct event *events = set.events.items;

    ck_assert_str_eq(events[0].name, events[1].name);
    ck_assert_uint_eq(events[0].attr.config, (uint64_t)ATOM_TYPE << CONFIG_PMU_SHIFT | 1);
    ck_assert_uint_eq(events[1].attr.config, (uint64_t)CORE_TYPE << CONFIG_PMU_SHIFT | 1);
    ck_assert_uint_eq(events[2].attr.type, ATOM_TYPE);
    ck_assert_uint_eq(events[3].attr.type, CORE_TYPE);
    for (uint32_t cpu = 0; cpu < 8; cpu++) {
        ck_assert(event_exists_on_cpu(&events[0], cpu) == (cpu == 4 || cpu == 5 || cpu == 7));
        ck_assert(event_exists_on_cpu(&events[1], cpu) == (cpu < 4));
        ck_assert(event_exists_on_cpu(&events[4], cpu));
    }
}

TEST(one_kind_of_core_can_be_named)
{
    ASSERT_OK(resolve(hybrid_host(), "cpu_atom/cycles/", &err));
    ck_assert_uint_eq(only_attr()->config, (uint64_t)ATOM_TYPE << CONFIG_PMU_SHIFT);
    ASSERT_OK(resolve(hybrid_host(), "slots", &err));
    ck_assert_uint_eq(only_attr()->type, CORE_TYPE);
    ck_assert(!event_exists_on_cpu(&set.events.items[0], 4));
}

static int opens_no_pmu_in_config(const struct perf_event_attr *attr, int pid UNUSED,
                                  int cpu UNUSED)
{
    return attr->config >> CONFIG_PMU_SHIFT ? ENOENT : 0;
}

TEST(an_older_kernel_tells_the_kinds_of_core_apart_by_cpu)
{
    ASSERT_OK(
        resolve((struct event_host){hybrid_host().root, opens_no_pmu_in_config}, "branches", &err));
    ck_assert_uint_eq(set.events.count, 2);
    ck_assert_uint_eq(set.events.items[0].attr.config, PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
    ck_assert_uint_eq(set.events.items[0].cpus.count, 3);
}

static int opens_on_big_cores(const struct perf_event_attr *attr UNUSED, int pid UNUSED, int cpu)
{
    return cpu < 4 ? 0 : ENOENT;
}

TEST(an_event_that_one_kind_of_core_lacks_gets_a_note)
{
    ASSERT_OK(
        resolve((struct event_host){hybrid_host().root, opens_on_big_cores}, "LLC-loads", &err));
    ck_assert_uint_eq(set.events.count, 1);
    ck_assert_ptr_nonnull(strstr(set.notes.items[0], "only 1 of the 2"));
}

/* The numbers are those of Intel's manual for Skylake. */
static const struct {
    const char *text;
    uint64_t config;
} native_encodings[] = {
    {"BR_MISP_RETIRED:CONDITIONAL", 0x01c5},      {"skl::br_misp_retired:near_taken:u", 0x20c5},
    {"BR_INST_RETIRED:100000:near_call", 0x02c4}, {"BR_INST_RETIRED:100000:0x08:0:1", 0x08c4},
    {"BR_INST_RETIRED:100000:8", 0x08c4},         {"UOPS_ISSUED:ANY:c=1:i=1", 0x180010e},
};

/* Only the bits that choose the event: libpfm4 sets the mode bits too, which the kernel ignores. */
#define EVENT_BITS UINT64_C(0xff84ffff)

TEST_EACH(the_cpus_own_names_come_from_libpfm, COUNT_OF(native_encodings))
{
#if defined(HAVE_LIBPFM) && defined(__x86_64__)
    setenv("LIBPFM_FORCE_PMU", "skl", true);
    ASSERT_OK(resolve(plain_host(), native_encodings[_i].text, &err));
    ck_assert_uint_eq(only_attr()->type, PERF_TYPE_RAW);
    ck_assert_uint_eq(only_attr()->config & EVENT_BITS, native_encodings[_i].config);
    ASSERT_FAILS(resolve(plain_host(), "UOPS_ISSUED:1000:nonsense", &err), "unit masks");
    ASSERT_FAILS(resolve(plain_host(), "UOPS_ISUED:1000", &err), "did you mean UOPS_ISSUED?");
#else
    SKIP("it needs libpfm4 on x86-64");
#endif
}
