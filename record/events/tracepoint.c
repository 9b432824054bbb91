#include "record/events/tracepoint.h"

#include <errno.h>
#include <fnmatch.h>

static const char *const event_dirs[] = {"/sys/kernel/tracing/events",
                                         "/sys/kernel/debug/tracing/events"};

/* NULL if there is none; `*code` is then the errno of the usual place. */
static const char *find_event_dir(const struct event_host *host, int *code)
{
    for (size_t i = 0; i < COUNT_OF(event_dirs); i++) {
        char *content = event_host_read(host, "%s/header_page", event_dirs[i]);

        if (content) {
            free(content);
            return event_dirs[i];
        }
        if (i == 0)
            *code = errno;
    }
    return NULL;
}

bool tracepoints_readable(const struct event_host *host, struct error *err)
{
    int code = 0;

    if (find_event_dir(host, &code))
        return true;
    if (code == ENOENT) {
        error_set(err, 0, false, "tracefs is not mounted");
        return fail_advice(err, "as root: mount -t tracefs tracefs /sys/kernel/tracing");
    }
    error_set(err, code, false, "cannot read %s", event_dirs[0]);
    return fail_advice(err, "run it with sudo.");
}

static void add_tracepoint(const struct event_host *host, const char *dir, const char *subsystem,
                           const char *name, event_array *found)
{
    char *id = event_host_read(host, "%s/%s/%s/id", dir, subsystem, name);

    if (id) {
        struct event *event = array_add(found);

        event->name = string_printf("%s:%s", subsystem, name);
        event->attr.type = PERF_TYPE_TRACEPOINT;
        event->attr.config = strtoull(id, NULL, 10);
    }
    free(id);
}

void tracepoints_find(const struct event_host *host, const char *subsystem, const char *name,
                      event_array *found)
{
    int code;
    const char *dir = find_event_dir(host, &code);

    if (!dir)
        return;

    string_array subsystems = event_host_list(host, "%s", dir);

    array_each (outer, &subsystems) {
        if (fnmatch(subsystem, *outer, 0) != 0)
            continue;

        string_array names = event_host_list(host, "%s/%s", dir, *outer);

        array_each (inner, &names)
            if (fnmatch(name, *inner, 0) == 0)
                add_tracepoint(host, dir, *outer, *inner, found);
        string_array_free(&names);
    }
    string_array_free(&subsystems);
}

char *tracepoint_format(const struct event_host *host, const struct event *event)
{
    int code, subsystem_length = (int)strcspn(event->name, ":");
    char *format =
        event_host_read(host, "%s/%.*s/%s/format", find_event_dir(host, &code) ?: "",
                        subsystem_length, event->name, event->name + subsystem_length + 1);

    return format ?: string_copy("");
}

void tracepoints_describe(const struct event_host *host, event_catalog *catalog)
{
    event_array all = {0};

    tracepoints_find(host, "*", "*", &all);
    array_each (event, &all)
        catalog_add(catalog, FAMILY_TRACEPOINT, event->name, string_copy(""));
    array_free(&all);
}
