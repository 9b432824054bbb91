/* Has HotSpot load the agent, or else asks it for a map of its compiled methods. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/hash.h"
#include "format/support/text.h"
#include "record/runtime/interface/runtime.h"
#include "record/runtime/jvm/attach.h"

#define AGENT_PREFIX ".ringtape-jvmti-"

#ifdef HAVE_JVMTI
/* The agent travels inside the recorder, so that it is there on any host and in any container. */
__asm__(".pushsection .rodata\n"
        "jvmti_agent_start: .incbin \"libringtape-jvmti.so\"\n"
        "jvmti_agent_end:\n"
        ".popsection");
extern const uint8_t jvmti_agent_start[] __attribute__((visibility("hidden")));
extern const uint8_t jvmti_agent_end[] __attribute__((visibility("hidden")));

static struct bytes agent_library(void)
{
    return (struct bytes){jvmti_agent_start,
                          (uintptr_t)jvmti_agent_end - (uintptr_t)jvmti_agent_start};
}
#else
static struct bytes agent_library(void)
{
    return (struct bytes){0};
}
#endif

static bool write_agent(const char *name, struct error *err)
{
    struct bytes library = agent_library();

    if (!library.size)
        return fail(err, REC_NAME " was built without a JDK, and so without its agent");
    unlink(name);

    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    bool ok = (fd >= 0 && write_all(fd, library.data, library.size)) ||
              fail_errno(err, errno, "cannot write /tmp/%s", name);

    close_fd(&fd);
    return ok;
}

struct agent_file {
    char path[64];
};

/* A JVM keeps a library under its name, and may have that of another release. */
static struct agent_file agent_file_for(const struct hotspot *jvm)
{
    struct agent_file file;

    snprintf(file.path, sizeof file.path, "/tmp/" AGENT_PREFIX "%016" PRIx64 "-%u.so",
             hash_bytes(agent_library()), jvm->visit.owner.inner_pid);
    return file;
}

static bool load_agent(const struct hotspot *jvm, uint64_t since_ns, struct error *err)
{
    struct agent_file file = agent_file_for(jvm);
    const char *path = file.path, *name = path_base_name(path);
    struct hotspot_reply reply;
    char options[32];

    snprintf(options, sizeof options, "since=%" PRIu64, since_ns);

    bool ok = write_agent(name, err) &&
              hotspot_command(jvm, (const char *[]){"load", path, "true", options}, &reply, err);

    unlink(name);
    /* The agent's own result follows, in words that differ between releases. */
    if (ok && (reply.status ||
               !(same_string(reply.text, "0") || same_string(reply.text, "return code: 0"))))
        return fail(err, "it could not load the agent from its /tmp (%s)", reply.text);
    return ok;
}

static bool ask_for_map(const struct hotspot *jvm, struct error *err)
{
    struct hotspot_reply reply;

    if (!hotspot_command(jvm, (const char *[]){"jcmd", "Compiler.perfmap", "", ""}, &reply, err))
        return false;
    if (strstr(reply.text, "Unknown diagnostic command"))
        return fail(err, "it is too old for Compiler.perfmap");
    return (!reply.status && !strstr(reply.text, "Failed to create")) ||
           fail(err, "it could not write its map (%s)", reply.text);
}

/* `err` says why the agent did not load. */
static bool fall_back(const struct hotspot *jvm, struct runtime_answer *answer, struct error *err)
{
    struct error without_agent = *err;

    if (!ask_for_map(jvm, err))
        return fail_context(err, "%s", without_agent.cause);
    snprintf(
        answer->shortfall, sizeof answer->shortfall,
        "gives only the names of compiled methods, by Compiler.perfmap: %.500s. Lines, inlined "
        "and interpreted methods are missing%s.",
        without_agent.cause,
        answer->keeps_frame_pointer ? "" : ", and stacks end at the first Java method");
    return true;
}

static bool ask(const struct runtime_question *question, struct runtime_answer *answer,
                struct error *err)
{
    struct hotspot jvm;
    struct hotspot_reply reply;

    if (!hotspot_attach(&jvm, question->pid, question->start_ticks, err))
        return false;
    if (question->wants_flags) {
        if (!hotspot_command(&jvm, (const char *[]){"printflag", "PreserveFramePointer", "", ""},
                             &reply, err))
            return false;
        answer->keeps_frame_pointer = strstr(reply.text, "+PreserveFramePointer");
    }
    if (!question->wants_names) {
        /* An earlier asker may have been ended while the agent loaded. */
        unlink(path_base_name(agent_file_for(&jvm).path));
        return true;
    }
    if (question->fell_back)
        return ask_for_map(&jvm, err);
    return load_agent(&jvm, question->since_ns, err) || fall_back(&jvm, answer, err);
}

const struct known_runtime known_jvm = {
    .library = "libjvm.so",
    .noun = "a JVM",
    .option = "--jvm",
    .its_code = "Java methods",
    .marks = {.kind = BUNDLE_JVM_MAP, .from_jvm = true},
    .patience_ns = JVM_PATIENCE_NS,
    .needs_head_start = true,
    .scratch_file = AGENT_PREFIX,
    .ask = ask,
};
