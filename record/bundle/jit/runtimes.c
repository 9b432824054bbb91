#include "record/bundle/jit/runtimes.h"

#include "record/bundle/jit/runtime.h"

/* By then a JVM's own agent would have shown its jitdump. */
#define SUGGEST_AFTER_NS (500 * NS_PER_MS)

enum { MAX_RUNTIMES = 1024, MAX_ASKED_AT_ONCE = 16 };

struct runtimes {
    const struct desk *desk;
    ARRAY(struct runtime *) list;
    bool overflowed, suggested;
};

struct runtimes *runtimes_new(const struct desk *desk)
{
    struct runtimes *runtimes = NEW(struct runtimes);

    runtimes->desk = desk;
    return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
    if (!runtimes)
        return;
    array_each (runtime, &runtimes->list)
        runtime_free(*runtime);
    array_free(&runtimes->list);
    free(runtimes);
}

static struct runtime **find(const struct runtimes *runtimes, uint32_t pid)
{
    array_each (runtime, &runtimes->list)
        if ((*runtime)->owner.pid == pid)
            return runtime;
    return NULL;
}

static void suggest_jvm_option(struct runtimes *runtimes, const struct runtime *runtime)
{
    if (!runtime->is_jvm || runtimes->desk->settings.ask_jvms || runtimes->suggested ||
        runtime->dump.about.id || runtime->map.about.id)
        return;
    runtimes->suggested = true;
    console_note(runtimes->desk->console,
                 "process %u is a JVM; add --jvm to get the names of its Java methods.",
                 runtime->owner.pid);
}

static void retire(struct runtimes *runtimes, struct runtime **place)
{
    struct runtime *runtime = *place;

    *place = runtimes->list.items[--runtimes->list.count];
    jvm_free(&runtime->jvm);
    runtime_follow(runtime, runtimes->desk, true);
    suggest_jvm_option(runtimes, runtime);
    runtime_end(runtime, runtimes->desk);
}

static struct runtime *find_or_add(struct runtimes *runtimes, const struct notice *notice)
{
    const struct desk *desk = runtimes->desk;
    struct runtime **place = find(runtimes, notice->mapped.family[0]);

    if (place)
        return *place;
    if (runtimes->list.count == MAX_RUNTIMES) {
        if (!runtimes->overflowed)
            outbox_put_omission(
                desk->outbox, 0,
                &(struct bundle_omission){"[jit]", "too many processes generate code at once"});
        runtimes->overflowed = true;
        return NULL;
    }

    struct runtime *runtime = runtime_new(desk, notice);

    if (runtime)
        array_push(&runtimes->list, runtime);
    return runtime;
}

static void see_birth(struct runtimes *runtimes, const struct notice *notice)
{
    struct runtime **earlier = find(runtimes, notice->mapped.family[0]);
    struct runtime **parent = find(runtimes, notice->mapped.family[1]);
    /* A child has its parent's executable memory, and may name its own code without mapping more.
     */
    bool inherits = notice->kind == NOTICE_FORK && parent && !(*parent)->is_jvm &&
                    ((*parent)->map.held.generation || now_ns() - (*parent)->seen_ns < NS_PER_S);

    if (earlier && (*earlier)->seen_ns < notice->mapped.time_ns)
        retire(runtimes, earlier);
    if (inherits)
        find_or_add(runtimes, notice);
}

void runtimes_see(struct runtimes *runtimes, const struct notice *notice)
{
    if (notice->kind == NOTICE_FORK || notice->kind == NOTICE_EXEC) {
        see_birth(runtimes, notice);
        return;
    }

    struct runtime *runtime = find_or_add(runtimes, notice);

    if (runtime && notice->kind == NOTICE_JITDUMP)
        runtime_see_jitdump(runtime, runtimes->desk, &notice->mapped);
    if (runtime && notice->kind == NOTICE_JVM && !runtime->is_jvm) {
        runtime->is_jvm = true;
        jvm_init(&runtime->jvm, runtime->owner.pid, runtime->start_ticks, runtime->born_ns);
    }
}

void runtimes_follow(struct runtimes *runtimes, bool completely)
{
    for (size_t i = runtimes->list.count; i--;) {
        struct runtime *runtime = runtimes->list.items[i];

        if (!runtime_is_alive(runtime)) {
            retire(runtimes, &runtimes->list.items[i]);
            continue;
        }
        runtime_follow(runtime, runtimes->desk, completely);
        if (completely || now_ns() - runtime->seen_ns > SUGGEST_AFTER_NS)
            suggest_jvm_option(runtimes, runtime);
    }
}

void runtimes_want_maps(struct runtimes *runtimes)
{
    array_each (runtime, &runtimes->list)
        jvm_make_due(&(*runtime)->jvm);
}

static void take_answer(const struct runtimes *runtimes, struct runtime *runtime)
{
    const struct desk *desk = runtimes->desk;
    struct error err = {0};

    if (!jvm_take_answer(&runtime->jvm, &err) && runtime_is_alive(runtime) &&
        !runtime_has_jitdump(runtime)) {
        console_warn(desk->console, "process %u will have no names for its Java methods: %s.",
                     runtime->owner.pid, err.cause);
        outbox_put_omission(desk->outbox, 0,
                            &(struct bundle_omission){runtime->map.about.path, err.cause});
    }
    runtime_follow(runtime, desk, true);
}

bool runtimes_ask_jvms(struct runtimes *runtimes)
{
    unsigned asked = 0;

    if (!runtimes->desk->settings.ask_jvms)
        return false;
    array_each (place, &runtimes->list) {
        if (jvm_has_answered(&(*place)->jvm))
            take_answer(runtimes, *place);
        asked += jvm_is_being_asked(&(*place)->jvm);
    }
    array_each (place, &runtimes->list) {
        struct runtime *runtime = *place;

        if (asked == MAX_ASKED_AT_ONCE || !jvm_is_due(&runtime->jvm))
            continue;
        jvm_ask(&runtime->jvm, runtime_has_jitdump(runtime), runtime->seen_ns);
        asked += jvm_is_being_asked(&runtime->jvm);
    }
    return asked > 0;
}
