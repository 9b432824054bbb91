#include "record/runtime/asker.h"

#include <poll.h>
#include <sys/socket.h>

#include "format/support/units.h"

/* A runtime that is younger cannot answer yet, and has compiled next to nothing. */
#define YOUNGEST_NS (200 * NS_PER_MS)
/* Most compiling is done early, and one that exits gives no last map. */
#define FIRST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (300 * NS_PER_S)

/* What the child sends back. */
struct report {
    bool ok;
    struct runtime_answer answer;
    struct error failure;
};

void asker_init(struct asker *asker, const struct known_runtime *runtime, uint32_t pid,
                uint64_t start_ticks, uint64_t born_ns)
{
    *asker = (struct asker){
        runtime, .question = {.pid = pid, .start_ticks = start_ticks, .wants_flags = true},
        .due_ns = born_ns + YOUNGEST_NS, .pause_ns = FIRST_PAUSE_NS};
}

void asker_end(struct asker *asker)
{
    child_end(&asker->child);
    asker->due_ns = asker->deadline_ns = 0;
}

bool asker_is_asking(const struct asker *asker)
{
    return asker->deadline_ns != 0;
}

bool asker_is_due(const struct asker *asker)
{
    return asker->due_ns && !asker_is_asking(asker) && now_ns() >= asker->due_ns;
}

void asker_make_due(struct asker *asker)
{
    asker->due_ns = MIN(asker->due_ns, now_ns());
}

static void converse(void *context, int socket)
{
    const struct asker *asker = context;
    struct report report = {0};

    report.ok = asker->runtime->ask(&asker->question, &report.answer, &report.failure);
    send(socket, &report, sizeof report, MSG_NOSIGNAL);
}

void asker_ask(struct asker *asker, bool writes_jitdump, uint64_t seen_ns)
{
    asker->due_ns = now_ns() + asker->pause_ns;
    if (writes_jitdump && !asker->question.wants_flags)
        return;
    asker->question.wants_names = !writes_jitdump;
    asker->question.since_ns = asker->question.wants_flags ? seen_ns : now_ns();
    asker->deadline_ns = now_ns() + asker->runtime->patience_ns + NS_PER_S;
    asker->must_dismiss |= asker->question.wants_names && asker->runtime->dismiss;
    child_start(&asker->child, "ringtape-asker", converse, asker, &asker->start_failure);
}

static void take_leave(void *context, int socket UNUSED)
{
    const struct asker *asker = context;

    asker->runtime->dismiss(&asker->question, &(struct error){0});
}

void asker_dismiss(struct asker *asker)
{
    asker_end(asker);
    if (asker->must_dismiss &&
        child_start(&asker->child, "ringtape-asker", take_leave, asker, &asker->start_failure))
        asker->deadline_ns = now_ns() + asker->runtime->patience_ns;
}

bool asker_has_answer(const struct asker *asker)
{
    struct pollfd report = {asker->child.socket, POLLIN};

    return asker_is_asking(asker) &&
           (!asker->child.pid || poll(&report, 1, 0) > 0 || now_ns() > asker->deadline_ns);
}

bool asker_take_answer(struct asker *asker, struct error *err)
{
    struct report report = {.failure = asker->start_failure};
    uint64_t due_ns = asker->due_ns;

    if (asker->child.pid &&
        recv(asker->child.socket, &report, sizeof report, MSG_DONTWAIT) != sizeof report)
        report.ok = fail(&report.failure, "it did not answer within %s",
                         format_duration(asker->runtime->patience_ns).text);
    asker_end(asker);
    asker->keeps_frame_pointer |= report.answer.keeps_frame_pointer;
    asker->answer = report.answer;
    asker->question.fell_back |= report.answer.shortfall[0] != '\0';
    asker->question.wants_flags = false;
    asker->pause_ns = MIN(asker->pause_ns * 3 / 2, LONGEST_PAUSE_NS);
    if (report.ok)
        asker->due_ns = due_ns;
    *err = report.failure;
    return report.ok;
}
