#include "report/history/gaps.h"

#include "format/support/text.h"
#include "report/history/coverage.h"
#include "report/history/time_window.h"

/* The last second of an open file is not on disk yet, and hosts start and stop a little apart. */
#define SHORTEST_GAP_NS (2 * NS_PER_S)
enum { MAX_LISTED = 3, PARTIAL_HOST_PERCENT = 90 };

static void put_rest(struct buffer *list, size_t count)
{
    if (count > MAX_LISTED)
        buffer_printf(list, ", and %s more", format_count(count - MAX_LISTED).text);
}

static void warn_of_shared_gaps(const struct coverage *coverage, struct health *health)
{
    const struct coverage_step *steps = coverage->steps.items;
    struct buffer list = {0};
    size_t count = 0;

    for (size_t i = 0; i < coverage->steps.count; i++) {
        bool is_inner = i && i + 1 < coverage->steps.count;
        uint64_t end_ns = i + 1 < coverage->steps.count ? steps[i + 1].time_ns : coverage->to_ns;

        if (steps[i].hosts ||
            end_ns - steps[i].time_ns < (is_inner ? SHORTEST_GAP_NS / 4 : SHORTEST_GAP_NS) ||
            ++count > MAX_LISTED)
            continue;

        char *times = local_times_describe(steps[i].time_ns, end_ns);

        buffer_printf(&list, "%sfrom %s", count > 1 ? ", " : "", times);
        free(times);
    }
    put_rest(&list, count);
    if (count)
        array_push(&health->warnings,
                   (struct warning){"gap",
                                    string_printf("Nothing was recorded %s.", buffer_string(&list)),
                                    string_copy("That time is missing, not idle.")});
    buffer_free(&list);
}

static void warn_of_partial_hosts(const struct coverage *coverage, struct health *health)
{
    uint64_t any_ns = coverage_in_all(coverage).any_ns;
    struct buffer list = {0};
    size_t count = 0;

    for (uint32_t host = 1; host < coverage->host_ns.count; host++) {
        uint64_t own_ns = coverage->host_ns.items[host];

        if (any_ns - own_ns >= SHORTEST_GAP_NS &&
            percent_of(own_ns, any_ns) < PARTIAL_HOST_PERCENT && ++count <= MAX_LISTED)
            buffer_printf(&list, "%s%s for %.0f%%", count > 1 ? ", " : "",
                          interner_text(&coverage->hosts, host), percent_of(own_ns, any_ns));
    }
    put_rest(&list, count);
    if (count)
        array_push(&health->warnings,
                   (struct warning){"note",
                                    string_printf("Not all hosts were recorded all the time: %s.",
                                                  buffer_string(&list)),
                                    string_copy("")});
    buffer_free(&list);
}

void warn_of_gaps(const struct selection *selection, struct health *health)
{
    struct coverage coverage;

    coverage_find(selection, &coverage);
    warn_of_shared_gaps(&coverage, health);
    warn_of_partial_hosts(&coverage, health);
    coverage_free(&coverage);
}

void excuse_open_tape(struct health *health)
{
    array_each (warning, &health->warnings) {
        if (!same_string(warning->kind, "unfinished"))
            continue;
        free(warning->problem);
        free(warning->advice);
        *warning = (struct warning){warning->kind, string_copy("The recorder is still running."),
                                    string_copy(""), .minor = true};
    }
}
