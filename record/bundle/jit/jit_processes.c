#include "record/bundle/jit/jit_processes.h"

#include <unistd.h>

#include "format/support/text.h"
#include "record/bundle/jit/leftovers.h"

/* By then a runtime's own agent would have shown its jitdump. */
#define SUGGEST_AFTER_NS (500 * NS_PER_MS)
#define WATCH_NS (2 * NS_PER_S)
#define DISMISSAL_NS (200 * NS_PER_MS)

enum { MAX_PROCESSES = 1024, MAX_WATCHED = 16, MAX_ASKED_AT_ONCE = 16, DISMISSAL_POLL_US = 1000 };

struct jit_processes {
    const struct bundle_context *context;
    ARRAY(struct jit_process *) list;
    bool overflowed;
    runtime_rows suggested;
};

struct jit_processes *jit_processes_new(const struct bundle_context *context)
{
    struct jit_processes *processes = NEW(struct jit_processes);

    processes->context = context;
    return processes;
}

void jit_processes_free(struct jit_processes *processes)
{
    if (!processes)
        return;
    array_each (process, &processes->list)
        jit_process_free(*process);
    array_free(&processes->list);
    free(processes);
}

static struct jit_process **find(const struct jit_processes *processes, uint32_t pid)
{
    array_each (process, &processes->list)
        if ((*process)->owner.pid == pid)
            return process;
    return NULL;
}

static bool is_wanted(const struct bundle_settings *settings, const struct known_runtime *runtime)
{
    return settings->all_runtimes || (settings->jvm && runtime->marks.from_jvm);
}

/* Says once for each runtime what would give its names. */
static void suggest(struct jit_processes *processes, const struct known_runtime *runtime,
                    uint32_t pid)
{
    const struct bundle_context *context = processes->context;
    bool option_helps = runtime->ask || runtime->knows_build || context->settings.target_is_command;

    if (processes->suggested & runtime_row_of(runtime))
        return;
    if (!option_helps)
        console_note(context->console, "process %u is %s, and names none of its %s. %s.", pid,
                     runtime->noun, runtime->its_code, runtime->how_to_start);
    else if (!is_wanted(&context->settings, runtime))
        console_note(context->console, "process %u is %s; add %s to get the names of its %s.", pid,
                     runtime->noun, runtime->option, runtime->its_code);
    processes->suggested |= runtime_row_of(runtime);
}

static void suggest_asking(struct jit_processes *processes, const struct jit_process *process)
{
    if (process->runtime && !process->dump.about.id && !process->map.about.id)
        suggest(processes, process->runtime, process->owner.pid);
}

static void retire(struct jit_processes *processes, struct jit_process **place)
{
    struct jit_process *process = *place;

    *place = processes->list.items[--processes->list.count];
    asker_end(&process->asker);
    jit_process_follow(process, processes->context, true);
    suggest_asking(processes, process);
    leftovers_remove(process, processes->context);
    jit_process_end(process, processes->context);
}

static struct jit_process *find_or_add(struct jit_processes *processes, const struct notice *notice)
{
    const struct bundle_context *context = processes->context;
    struct jit_process **place = find(processes, notice->mapped.family[0]);

    if (place)
        return *place;
    if (processes->list.count == MAX_PROCESSES) {
        if (!processes->overflowed)
            outbox_put_omission(
                context->outbox, 0,
                &(struct bundle_omission){"[jit]", "too many processes generate code at once"});
        processes->overflowed = true;
        return NULL;
    }

    struct jit_process *process = jit_process_new(context, notice);

    if (process)
        array_push(&processes->list, process);
    return process;
}

static void see_birth(struct jit_processes *processes, const struct notice *notice)
{
    struct jit_process **earlier = find(processes, notice->mapped.family[0]);
    struct jit_process **parent = find(processes, notice->mapped.family[1]);
    /* A child has its parent's executable memory, and may name code without mapping more. */
    bool inherits = notice->kind == NOTICE_FORK && parent && !(*parent)->asker.runtime &&
                    ((*parent)->map.held.generation || now_ns() - (*parent)->seen_ns < NS_PER_S);
    const struct jit_process elder = parent ? **parent : (struct jit_process){0};

    if (earlier && (*earlier)->seen_ns < notice->mapped.time_ns)
        retire(processes, earlier);
    if (!inherits)
        return;

    struct jit_process *child = find_or_add(processes, notice);

    if (child) {
        child->runtime = elder.runtime;
        child->writes_for_rec = elder.writes_for_rec;
    }
}

static void see_runtime(struct jit_processes *processes, const struct notice *notice)
{
    const struct bundle_settings *settings = &processes->context->settings;
    const struct known_runtime *runtime =
        known_runtime_mapping(path_base_name(notice->mapped.mapping.path));
    bool was_launched = settings->launched & runtime_row_of(runtime);

    /* An interpreter generates no code, unless rec has asked it to. */
    if (runtime->knows_build && !was_launched) {
        suggest(processes, runtime, notice->mapped.family[0]);
        return;
    }

    struct jit_process *process = find_or_add(processes, notice);

    if (!process || process->runtime)
        return;
    process->runtime = runtime;
    process->writes_for_rec = was_launched && !leftovers_are_wanted(process);
    if (runtime->ask)
        asker_init(&process->asker, runtime, process->owner.pid, process->start_ticks,
                   process->born_ns);
}

void jit_processes_see(struct jit_processes *processes, const struct notice *notice)
{
    if (notice->kind == NOTICE_FORK || notice->kind == NOTICE_EXEC) {
        see_birth(processes, notice);
        return;
    }
    if (notice->kind == NOTICE_RUNTIME) {
        see_runtime(processes, notice);
        return;
    }

    struct jit_process *process = find_or_add(processes, notice);

    if (process && notice->kind == NOTICE_JITDUMP)
        jit_process_see_jitdump(process, processes->context, &notice->mapped);
}

void jit_processes_follow(struct jit_processes *processes, bool completely)
{
    for (size_t i = processes->list.count; i--;) {
        struct jit_process *process = processes->list.items[i];

        if (!jit_process_is_alive(process)) {
            retire(processes, &processes->list.items[i]);
            continue;
        }
        jit_process_follow(process, processes->context, completely);
        if (completely || now_ns() - process->seen_ns > SUGGEST_AFTER_NS)
            suggest_asking(processes, process);
    }
}

bool jit_processes_watch_maps(struct jit_processes *processes)
{
    size_t watched = 0;

    array_each (process, &processes->list)
        if (!(*process)->asker.runtime && !(*process)->dump.about.id &&
            now_ns() < MAX((*process)->map.grew_ns, (*process)->seen_ns) + WATCH_NS &&
            watched++ < MAX_WATCHED)
            jit_process_follow(*process, processes->context, false);
    return watched > 0;
}

void jit_processes_want_maps(struct jit_processes *processes)
{
    array_each (process, &processes->list)
        asker_make_due(&(*process)->asker);
}

static void take_answer(const struct jit_processes *processes, struct jit_process *process)
{
    const struct bundle_context *context = processes->context;
    struct error err = {0};

    if (!asker_take_answer(&process->asker, &err) && jit_process_is_alive(process) &&
        !jit_process_has_jitdump(process)) {
        console_warn(context->console, "process %u will have no names for its %s: %s.",
                     process->owner.pid, process->asker.runtime->its_code, err.cause);
        outbox_put_omission(context->outbox, 0,
                            &(struct bundle_omission){process->map.about.path, err.cause});
    }
    if (process->asker.answer.shortfall[0])
        console_warn(context->console, "process %u %s", process->owner.pid,
                     process->asker.answer.shortfall);
    jit_process_follow(process, context, true);
}

bool jit_processes_ask(struct jit_processes *processes)
{
    unsigned asked = 0;

    if (!processes->context->settings.jvm)
        return false;
    array_each (place, &processes->list) {
        if (asker_has_answer(&(*place)->asker))
            take_answer(processes, *place);
        asked += asker_is_asking(&(*place)->asker);
    }
    array_each (place, &processes->list) {
        struct jit_process *process = *place;

        if (asked == MAX_ASKED_AT_ONCE || !asker_is_due(&process->asker) ||
            !is_wanted(&processes->context->settings, process->runtime))
            continue;
        asker_ask(&process->asker, jit_process_has_jitdump(process), process->seen_ns);
        asked += asker_is_asking(&process->asker);
        process->writes_for_rec |= process->asker.must_dismiss;
    }
    return asked > 0;
}

void jit_processes_leave(struct jit_processes *processes)
{
    uint64_t deadline_ns = now_ns() + DISMISSAL_NS;

    array_each (process, &processes->list)
        asker_dismiss(&(*process)->asker);
    array_each (place, &processes->list) {
        struct jit_process *process = *place;

        while (asker_is_asking(&process->asker) && !asker_has_answer(&process->asker) &&
               now_ns() < deadline_ns)
            usleep(DISMISSAL_POLL_US);
        leftovers_remove(process, processes->context);
    }
}
