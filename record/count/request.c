/* The options of --count. */
#include "record/count/count.h"
#include "record/host/host.h"

bool count_option_format(void *field, const char *value, struct error *err)
{
    static const char *const names[] = {"text", "json", "csv", NULL};

    return option_choice(value, names, &((struct count_request *)field)->format, err);
}

bool count_option_brief(void *field, const char *value UNUSED, struct error *err UNUSED)
{
    ((struct count_request *)field)->format = COUNT_BRIEF;
    return true;
}

/* ocount's MILLISECONDS[:INTERVALS]. */
bool count_option_time_interval(void *field, const char *value, struct error *err)
{
    struct count_request *request = field;
    const char *colon = strchr(value, ':');
    char *length = string_printf("%.*sms", (int)strcspn(value, ":"), value);
    bool ok = option_duration(&request->interval_ns, length, err) &&
              (!colon || option_number(&request->interval_limit, colon + 1, err));

    free(length);
    return ok;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* What is named twice counts once. */
static void keep_distinct(u32_array *numbers)
{
    size_t kept = 0;

    array_sort(numbers, compare_numbers);
    array_each (number, numbers)
        if (!kept || numbers->items[kept - 1] != *number)
            numbers->items[kept++] = *number;
    numbers->count = kept;
}

bool count_option_threads(void *field, const char *value, struct error *err)
{
    u32_array *tids = &((struct count_request *)field)->tids;
    char *list = string_copy(value), *rest = list;
    bool ok = true;

    for (const char *word; ok && (word = strsep(&rest, ","));) {
        uint64_t tid = 0;

        ok = option_number(&tid, word, err) &&
             (tid <= INT32_MAX || fail(err, "there is no thread %s", word));
        array_push(tids, (uint32_t)tid);
    }
    free(list);
    keep_distinct(tids);
    return ok;
}

bool count_option_cpus(void *field, const char *value, struct error *err)
{
    u32_array *cpus = &((struct count_request *)field)->cpus;

    if (!cpu_list_parse(value, cpus) || !cpus->count)
        return fail(err, "'%s' is not a list such as 0,2-3", value);
    keep_distinct(cpus);
    return true;
}

bool count_request_check(const struct count_request *request, struct error *err)
{
    const char *option = request->interval_ns  ? "--interval"
                         : request->tids.count ? "--thread-list"
                         : request->cpus.count ? "--cpu-list"
                         : request->format     ? "--format or --brief-format"
                                               : NULL;

    return request->wanted || !option || fail_usage(err, "%s works only with --count", option);
}

void count_request_free(struct count_request *request)
{
    array_free(&request->tids);
    array_free(&request->cpus);
}
