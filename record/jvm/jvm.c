#include "record/jvm/jvm.h"

#include <poll.h>
#include <sys/socket.h>

#include "format/support/units.h"

/* A JVM that is younger cannot answer yet, and has compiled next to nothing. */
#define YOUNGEST_NS (200 * NS_PER_MS)
/* Most compiling is done early, and a JVM that exits gives no last map. */
#define FIRST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (300 * NS_PER_S)

void jvm_init(struct jvm *jvm, uint32_t pid, uint64_t start_ticks, uint64_t born_ns)
{
    *jvm = (struct jvm){.question = {.pid = pid, .start_ticks = start_ticks, .wants_flags = true},
                        .due_ns = born_ns + YOUNGEST_NS,
                        .pause_ns = FIRST_PAUSE_NS};
}

void jvm_free(struct jvm *jvm)
{
    child_end(&jvm->child);
    jvm->due_ns = jvm->deadline_ns = 0;
}

bool jvm_is_being_asked(const struct jvm *jvm)
{
    return jvm->deadline_ns != 0;
}

bool jvm_is_due(const struct jvm *jvm)
{
    return jvm->due_ns && !jvm_is_being_asked(jvm) && now_ns() >= jvm->due_ns;
}

void jvm_make_due(struct jvm *jvm)
{
    jvm->due_ns = MIN(jvm->due_ns, now_ns());
}

static void converse(void *question, int socket)
{
    struct jvm_answer answer = {0};

    answer.ok = jvm_converse(question, &answer, &answer.failure);
    send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
}

void jvm_ask(struct jvm *jvm, bool writes_jitdump, uint64_t seen_ns)
{
    jvm->due_ns = now_ns() + jvm->pause_ns;
    if (writes_jitdump && !jvm->question.wants_flags)
        return;
    jvm->question.wants_names = !writes_jitdump;
    jvm->question.since_ns = jvm->question.wants_flags ? seen_ns : now_ns();
    jvm->deadline_ns = now_ns() + JVM_PATIENCE_NS + NS_PER_S;
    child_start(&jvm->child, "ringtape-jvm", converse, &jvm->question, &jvm->start_failure);
}

bool jvm_has_answered(const struct jvm *jvm)
{
    struct pollfd answer = {jvm->child.socket, POLLIN};

    return jvm_is_being_asked(jvm) &&
           (!jvm->child.pid || poll(&answer, 1, 0) > 0 || now_ns() > jvm->deadline_ns);
}

bool jvm_take_answer(struct jvm *jvm, struct error *err)
{
    struct jvm_answer answer = {.failure = jvm->start_failure};
    uint64_t due_ns = jvm->due_ns;

    if (jvm->child.pid &&
        recv(jvm->child.socket, &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer)
        answer.ok = fail(&answer.failure, "it did not answer within %s",
                         format_duration(JVM_PATIENCE_NS).text);
    jvm_free(jvm);
    jvm->keeps_frame_pointer |= answer.keeps_frame_pointer;
    jvm->question.wants_flags = false;
    jvm->pause_ns = MIN(jvm->pause_ns * 3 / 2, LONGEST_PAUSE_NS);
    if (answer.ok)
        jvm->due_ns = due_ns;
    *err = answer.failure;
    return answer.ok;
}
