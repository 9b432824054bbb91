#include "convert/input/perf/target.h"

#include "format/support/text.h"

/* The kernel's name for the first program that was started, or "". */
static const char *first_program(const struct history *history)
{
    const struct happening *first = NULL;

    array_each (happening, &history->happenings)
        if (happening->kind == HAPPENING_EXEC && (!first || happening->time_ns < first->time_ns))
            first = happening;
    return first ? first->name : "";
}

/* Where perf's own options end: at --, or at the program that it started. Else all of it. */
static char *recorded_command(const string_array *arguments, const char *program)
{
    struct buffer text = {0};
    size_t start = 0;

    for (size_t i = 2; !start && i < arguments->count; i++) {
        if (same_string(arguments->items[i], "--"))
            start = i + 1;
        else if (*program && starts_with(path_base_name(arguments->items[i]), program))
            start = i;
    }
    for (size_t i = start; i < arguments->count; i++) {
        buffer_put_string(&text, i > start ? " " : "");
        text_put_shell_word(&text, arguments->items[i]);
    }
    if (!text.size)
        buffer_put_string(&text, program);
    return buffer_take_string(&text);
}

/* The value of perf's -p or -t in any spelling, or NULL. */
static const char *recorded_pids(const string_array *arguments)
{
    static const char *const options[] = {"-p", "-t", "--pid", "--tid"};

    for (size_t i = 0; i < arguments->count; i++) {
        for (size_t k = 0; k < COUNT_OF(options); k++) {
            if (!starts_with(arguments->items[i], options[k]))
                continue;

            const char *rest = arguments->items[i] + strlen(options[k]);

            return !*rest && i + 1 < arguments->count ? arguments->items[i + 1]
                                                      : rest + (*rest == '=');
        }
    }
    return NULL;
}

void perf_describe_target(struct recording *recording, bool starts_at_exec)
{
    struct tape_header *header = &recording->header;
    const char *pids = recorded_pids(&header->arguments);

    if (starts_at_exec) {
        header->target_kind = TARGET_COMMAND;
        header->target = recorded_command(&header->arguments, first_program(&recording->history));
    } else if (pids || !header->arguments.count) {
        header->target_kind = TARGET_PIDS;
        header->target = string_copy(pids ? pids : "unknown");
    } else {
        header->target_kind = TARGET_SYSTEM;
        header->target = string_copy("the whole system");
    }
}
