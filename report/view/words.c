#include "report/view/words.h"

#include <ctype.h>
#include <elf.h>

#include "format/support/units.h"

const char *machine_name(uint32_t machine)
{
    switch (machine) {
    case EM_X86_64:
        return "x86-64";
    case EM_386:
        return "x86";
    case EM_AARCH64:
        return "arm64";
    case EM_ARM:
        return "arm";
    default:
        return "unknown";
    }
}

const char *attach_method_name(enum attach_method method)
{
    static const char *const names[] = {"cpu", "inherit"};

    return method < COUNT_OF(names) ? names[method] : "unknown";
}

const char *call_graph_name(enum call_graph call_graph)
{
    static const char *const names[] = {"none", "fp", "dwarf", "auto"};

    return call_graph < COUNT_OF(names) ? names[call_graph] : "unknown";
}

void put_target(struct buffer *out, const struct tape_header *header)
{
    if (header->target_kind == TARGET_SYSTEM) {
        buffer_put_string(out, "the whole system");
        return;
    }
    if (header->target_kind == TARGET_PIDS && isdigit((unsigned char)*header->target))
        buffer_put_string(out, "pid ");
    else if (header->target_kind == TARGET_CGROUP && *header->target == '/')
        buffer_put_string(out, "cgroup ");
    buffer_put_string(out, *header->target ? header->target : "an unknown target");
}

void put_weight(struct buffer *out, const struct profile_event *event, uint64_t weight)
{
    if (event->counts_time)
        buffer_printf(out, "%s of %s", format_duration(weight).text,
                      event->is_wall   ? "running and waiting"
                      : event->off_cpu ? "waiting"
                                       : "CPU time");
    else
        buffer_printf(out, "%s event%s", format_count(weight).text, plural(weight));
}
