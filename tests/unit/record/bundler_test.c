#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/bundler/confine.h"
#include "record/bundler/protocol.h"
#include "tests/unit/test.h"

static const struct {
    const char *name;
    long call, arguments[4];
} forbidden[] = {
    {"openat", SYS_openat, {AT_FDCWD, (long)"/proc/self/stat", O_RDONLY}},
    {"execve", SYS_execve, {(long)"/bin/true"}},
    {"socket", SYS_socket, {AF_UNIX, SOCK_STREAM}},
    {"kill", SYS_kill, {0, 0}},
    {"a write to another descriptor", SYS_write, {STDERR_FILENO, (long)"", 0}},
    {"executable memory", SYS_mmap, {0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS}},
};

TEST_EACH(confined_process_is_refused_a_forbidden_call, COUNT_OF(forbidden))
{
    const long *arguments = forbidden[_i].arguments;
    pid_t child = fork();
    int status;

    if (!child) {
        if (!confine_this_process(&(struct error){0}))
            syscall(SYS_exit_group, 2);

        long result = syscall(forbidden[_i].call, arguments[0], arguments[1], arguments[2],
                              arguments[3], -1, 0);

        syscall(SYS_exit_group, result != -1 || errno != EPERM);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(status == 0, "%s: status %#x", forbidden[_i].name, status);
}

static const struct chunk_stamp stamp = {7, 1000, 3};

static bool is_accepted(const struct bundler_reply *sent)
{
    struct bundler_reply reply = {0};
    struct buffer message = {0};

    wire_encode(&bundler_reply_schema, sent, &message);

    bool ok = bundler_reply_parse(buffer_bytes(&message), stamp, &reply, &(struct error){0});

    wire_free(&bundler_reply_schema, &reply);
    buffer_free(&message);
    return ok;
}

static bool accepts_chunks(struct chunk_header header, int count)
{
    struct chunk_packer *packer = chunk_packer_new(1);
    struct bundler_reply reply = {0};

    while (count--)
        chunk_pack(packer, &header, (struct bytes){(const uint8_t *)"payload", 7}, &reply.chunk);

    bool ok = is_accepted(&reply);

    buffer_free(&reply.chunk);
    chunk_packer_free(packer);
    return ok;
}

TEST(bundler_can_write_only_the_one_chunk_that_it_was_asked_for)
{
    struct chunk_header asked = chunk_stamp_header(stamp), samples = asked, later = asked;

    samples.kind = TAPE_SAMPLES;
    later.sequence++;
    ck_assert(accepts_chunks(asked, 1));
    ck_assert(!accepts_chunks(asked, 2));
    ck_assert(!accepts_chunks(samples, 1));
    ck_assert(!accepts_chunks(later, 1));
}

TEST(bundler_cannot_lead_the_opener_to_another_folder)
{
    ck_assert(is_accepted(&(struct bundler_reply){.facts.debug_name = "a.debug"}));
    ck_assert(!is_accepted(&(struct bundler_reply){.facts.debug_name = "../a.debug"}));
    ck_assert(!is_accepted(&(struct bundler_reply){.facts.shared_name = "/etc/a"}));
}
