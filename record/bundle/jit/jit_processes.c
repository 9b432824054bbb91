#include "record/bundle/jit/jit_processes.h"

#include "format/support/text.h"
#include "record/bundle/jit/jit_process.h"

/* By then a runtime's own agent would have shown its jitdump. */
#define SUGGEST_AFTER_NS (500 * NS_PER_MS)
#define WATCH_NS (2 * NS_PER_S)

enum { MAX_PROCESSES = 1024, MAX_WATCHED = 16, MAX_ASKED_AT_ONCE = 16 };

struct jit_processes {
    const struct bundle_context *context;
    ARRAY(struct jit_process *) list;
    bool overflowed, suggested;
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

static void suggest_asking(struct jit_processes *processes, const struct jit_process *process)
{
    const struct askable_runtime *runtime = process->asker.runtime;

    if (!runtime || processes->context->ask_runtimes || processes->suggested ||
        process->dump.about.id || process->map.about.id)
        return;
    processes->suggested = true;
    console_note(processes->context->console,
                 "process %u is %s; add %s to get the names of its %s.", process->owner.pid,
                 runtime->noun, runtime->option, runtime->its_code);
}

static void retire(struct jit_processes *processes, struct jit_process **place)
{
    struct jit_process *process = *place;

    *place = processes->list.items[--processes->list.count];
    asker_end(&process->asker);
    jit_process_follow(process, processes->context, true);
    suggest_asking(processes, process);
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

    if (earlier && (*earlier)->seen_ns < notice->mapped.time_ns)
        retire(processes, earlier);
    if (inherits)
        find_or_add(processes, notice);
}

void jit_processes_see(struct jit_processes *processes, const struct notice *notice)
{
    if (notice->kind == NOTICE_FORK || notice->kind == NOTICE_EXEC) {
        see_birth(processes, notice);
        return;
    }

    struct jit_process *process = find_or_add(processes, notice);

    if (process && notice->kind == NOTICE_JITDUMP)
        jit_process_see_jitdump(process, processes->context, &notice->mapped);
    if (process && notice->kind == NOTICE_RUNTIME && !process->asker.runtime)
        asker_init(&process->asker,
                   askable_runtime_mapping(path_base_name(notice->mapped.mapping.path)),
                   process->owner.pid, process->start_ticks, process->born_ns);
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

    if (!processes->context->ask_runtimes)
        return false;
    array_each (place, &processes->list) {
        if (asker_has_answer(&(*place)->asker))
            take_answer(processes, *place);
        asked += asker_is_asking(&(*place)->asker);
    }
    array_each (place, &processes->list) {
        struct jit_process *process = *place;

        if (asked == MAX_ASKED_AT_ONCE || !asker_is_due(&process->asker))
            continue;
        asker_ask(&process->asker, jit_process_has_jitdump(process), process->seen_ns);
        asked += asker_is_asking(&process->asker);
    }
    return asked > 0;
}
