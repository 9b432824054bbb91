/*
 * .NET writes a jitdump if a variable says so, and from version 8 on also when it is told to over
 * its diagnostics socket. It then begins with all the methods that it has already.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "format/support/cursor.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "record/runtime/interface/runtime.h"
#include "record/runtime/visit.h"

#define MAGIC "DOTNET_IPC_V1"
#define PATIENCE_NS (20 * NS_PER_S)
/* It listens by this age. */
#define STARTUP_NS (3 * NS_PER_S)

enum {
    PROCESS_COMMANDS = 0x04,
    ENABLE_PERF_MAP = 0x05,
    DISABLE_PERF_MAP = 0x06,
    AS_MAP_AND_JITDUMP = 1,
    REPLY_OK = 0x00,
    HEADER_BYTES = sizeof MAGIC + 6,
    RETRY_US = 20000,
};

/* The socket is in the process's own TMPDIR, and has its pid and its start time in its name. */
static int connect_to(const struct runtime_question *question, struct error *err)
{
    struct visit visit;
    char name[80];
    int fd = -1;

    if (!visit_begin(&visit, question->pid, question->start_ticks, err))
        return -1;

    char *folder = visit_variable(&visit, "TMPDIR");
    bool entered = visit_enter(&visit, folder && *folder == '/' ? folder : "/tmp", err);

    free(folder);
    snprintf(name, sizeof name, "dotnet-diagnostic-%u-%" PRIu64 "-socket", visit.owner.inner_pid,
             question->start_ticks);
    while (entered && (fd = visit_connect(&visit, name)) < 0) {
        if (now_ns() > visit.started_ns + STARTUP_NS) {
            error_set(err, 0, false,
                      "it has no diagnostics socket, as under "
                      "DOTNET_EnableDiagnostics=0");
            break;
        }
        usleep(RETRY_US);
    }
    return fd;
}

static bool command(const struct runtime_question *question, uint8_t id, struct bytes arguments,
                    struct error *err)
{
    struct buffer message = {0};
    uint8_t reply[HEADER_BYTES + sizeof(uint32_t)];
    int fd = connect_to(question, err);

    if (fd < 0)
        return false;
    buffer_put(&message, MAGIC, sizeof MAGIC);
    buffer_put_u16(&message, (uint16_t)(HEADER_BYTES + arguments.size));
    buffer_put_u8(&message, PROCESS_COMMANDS);
    buffer_put_u8(&message, id);
    buffer_put_u16(&message, 0);
    buffer_put(&message, arguments.data, arguments.size);

    bool answered = write_all(fd, message.data, message.size) &&
                    recv(fd, reply, sizeof reply, MSG_WAITALL) == sizeof reply;

    buffer_free(&message);
    close(fd);
    if (!answered)
        return fail(err, "it closed its diagnostics socket without an answer");

    uint32_t result = cursor_u32(&(struct cursor){reply + HEADER_BYTES, sizeof result});

    return (reply[HEADER_BYTES - 3] == REPLY_OK && !result) ||
           fail(err,
                "it refused with error %#x. Before .NET 8, start it with DOTNET_PerfMapEnabled=1",
                result);
}

static bool ask(const struct runtime_question *question, struct runtime_answer *answer UNUSED,
                struct error *err)
{
    static const uint8_t kind[sizeof(uint32_t)] = {AS_MAP_AND_JITDUMP};

    return !question->wants_names ||
           command(question, ENABLE_PERF_MAP, (struct bytes){kind, sizeof kind}, err);
}

static bool dismiss(const struct runtime_question *question, struct error *err)
{
    return command(question, DISABLE_PERF_MAP, (struct bytes){0}, err);
}

static void add_variables(const struct runtime_launch *launch, string_array *variables)
{
    if (getenv("DOTNET_PerfMapEnabled") || getenv("COMPlus_PerfMapEnabled") ||
        runtime_launch_mentions(launch, "_PerfMapEnabled="))
        return;
    array_push(variables, string_copy("DOTNET_PerfMapEnabled=1"));
    /* .NET 10 gives up its jitdump when it cannot read a whole block of stubs to write it there. */
    if (!getenv("DOTNET_PerfMapStubGranularity"))
        array_push(variables, string_copy("DOTNET_PerfMapStubGranularity=2"));
}

const struct known_runtime known_dotnet = {
    .library = "libcoreclr.so",
    .scratch_file = "memfd:doublemapper",
    .noun = ".NET",
    .option = "--runtimes",
    .its_code = ".NET methods",
    .patience_ns = PATIENCE_NS,
    .ask = ask,
    .dismiss = dismiss,
    .add_variables = add_variables,
    .leftovers = (const char *const[]){"perf-PID.map", "jit-PID.dump", "perfinfo-PID.map", NULL},
};
