#include "record/bundle/kernel_names.h"

#include <errno.h>
#include <fcntl.h>

#include "format/support/file.h"
#include "format/support/hash.h"
#include "format/support/text.h"

#define MODULE_CHECK_NS (2 * NS_PER_S)

enum { MAX_WAITING_SPOTS = 32768, SPOTS_PER_REQUEST = 4096 };

/* Of each module's name and address; the columns between them change all the time. */
static uint64_t hash_modules(void)
{
    struct buffer text = {0};
    uint64_t hash = 0;

    if (read_file_at(AT_FDCWD, "/proc/modules", MIB, &text))
        for (char *rest = buffer_string(&text), *line; (line = strsep(&rest, "\n"));) {
            hash = hash_pair(hash, hash_bytes(string_bytes(or_empty(strstr(line, " 0x")))));
            hash = hash_pair(hash, hash_bytes(string_bytes(strsep(&line, " "))));
        }
    buffer_free(&text);
    return hash;
}

static bool have_modules_changed(struct kernel_names *names)
{
    uint64_t earlier = names->modules_hash;

    if (now_ns() - names->modules_checked_ns < MODULE_CHECK_NS)
        return false;
    names->modules_checked_ns = now_ns();
    names->modules_hash = hash_modules();
    return names->generation && names->modules_hash != earlier;
}

static void explain_hiding(struct error *err)
{
    struct buffer text = {0};
    bool known = read_file_at(AT_FDCWD, "/proc/sys/kernel/kptr_restrict", KIB, &text);
    long level = known ? strtol(buffer_string(&text), NULL, 10) : 0;

    error_set(err, 0, false, "kernel.kptr_restrict is %ld, so /proc/kallsyms shows no addresses%s",
              level, level > 1 ? "; set it to 1" : " without CAP_SYSLOG");
    buffer_free(&text);
}

/* The kernel shows addresses, or hides them, by the rights of whoever opened the file. */
static bool give_table(struct kernel_names *names, struct bundler_link *bundler, struct error *err)
{
    if (names->generation == bundler_link_generation(bundler))
        return true;

    int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    bool ok = fd >= 0 ? bundler_link_give(bundler, fd, err)
                      : fail_errno(err, errno, "cannot read /proc/kallsyms");

    names->generation = bundler_link_generation(bundler);
    close_fd(&fd);
    return ok;
}

static int compare_spots(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Asks about the spots from the last to the first, and keeps those that got no answer. */
static bool ask(struct kernel_names *names, const struct bundle_context *context,
                struct bundler_request request, struct error *err)
{
    struct bundler_reply reply = {0};
    bool ok = give_table(names, context->bundler, err);

    for (bool is_first = true; ok && (is_first || names->spots.count); is_first = false) {
        size_t kept = names->spots.count - MIN(names->spots.count, SPOTS_PER_REQUEST);

        request.spots = (u64_array){kept ? names->spots.items + kept : names->spots.items,
                                    names->spots.count - kept};
        ok = bundle_call(context, 0, request, &reply, err);
        names->spots.count = ok ? kept : names->spots.count;
        request.modules_changed = false;
    }
    wire_free(&bundler_reply_schema, &reply);
    return ok;
}

void kernel_names_write(struct kernel_names *names, const struct bundle_context *context,
                        bool completely)
{
    struct error err = {0};

    if (names->spots.count < MAX_WAITING_SPOTS)
        sampled_addresses_take_spots(context->samples, &names->spots);
    if (names->has_failed || (!names->spots.count && !names->generation))
        return;
    array_sort(&names->spots, compare_spots);

    struct bundler_request request = {BUNDLER_KERNEL_SYMBOLS,
                                      .modules_changed = have_modules_changed(names),
                                      .completely = completely};

    if (request.modules_changed)
        sampled_addresses_repeat_spots(context->samples);
    if ((!names->spots.count && !completely && !request.modules_changed) ||
        ask(names, context, request, &err))
        return;
    if (err.code == ECHILD || err.code == ETIMEDOUT) {
        sampled_addresses_repeat_spots(context->samples);
        if (!completely || ask(names, context, request, &err) || !context->stop_deadline_ns)
            return;
    }
    if (err.code == EPERM)
        explain_hiding(&err);
    names->has_failed = true;
    outbox_put_omission(context->outbox, 0, &(struct bundle_omission){"[kernel]", err.cause});
    console_warn(context->console, "the kernel's functions will lack names: %s.", err.cause);
}

void kernel_names_free(struct kernel_names *names)
{
    array_free(&names->spots);
}
