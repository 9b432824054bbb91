#include "record/bundle/bundler.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "format/support/file.h"
#include "record/bundle/binary/binaries.h"
#include "record/bundle/binary/vdso.h"
#include "record/bundle/jit/runtimes.h"
#include "record/bundle/kernel/kernel_names.h"

/* What grows is looked at this often, which keeps the cost of `kill -9` under a second. */
#define TICK_NS (250 * NS_PER_MS)
#define JVM_POLL_NS (10 * NS_PER_MS)
#define JVM_ANSWER_NS (500 * NS_PER_MS)
#define CATCH_UP_NS (2 * NS_PER_S)
#define STOP_NS (5 * NS_PER_S)
#define SIGNALLED_STOP_NS (550 * NS_PER_MS)
/* For listing what was left out. A thread that takes longer is stuck, and is left behind. */
#define GRACE_NS (250 * NS_PER_MS)

struct bundler {
    pthread_t thread;
    int wake_fd, done_fd;
    struct inbox *inbox;
    struct kernel_names *kernel;

    /* Requests to the thread. A cut is known by the time at which its snapshot began. */
    _Atomic uint64_t wanted_cut, finished_cut, cut_deadline_ns;
    _Atomic uint64_t stop_deadline_ns; /* 0 until the stop; see working_time_ns() */

    /* The thread's own. */
    struct desk desk;
    struct binaries *binaries;
    struct runtimes *runtimes;
    uint64_t next_tick_ns, asked_cut;
    bool has_narrow_vdso, jvms_are_busy;
};

static bool is_stopping(void *bundler)
{
    return ((struct bundler *)bundler)->stop_deadline_ns != 0;
}

/* The deadline is on a clock that stands still while the output stalls. */
static uint64_t working_time_ns(const struct bundler *bundler)
{
    return now_ns() - outbox_stalled_ns(bundler->desk.outbox);
}

bool desk_has_time(const struct desk *desk, struct error *err)
{
    return !is_stopping(desk->bundler) ||
           working_time_ns(desk->bundler) < desk->bundler->stop_deadline_ns ||
           fail(err, "the recording was stopped before it could be read");
}

static void handle(struct bundler *bundler, const struct notice *notice)
{
    if (notice->kind == NOTICE_FILE)
        binaries_see(bundler->binaries, &notice->mapped);
    else if (notice->kind != NOTICE_VDSO)
        runtimes_see(bundler->runtimes, notice);
    else if (!bundler->has_narrow_vdso)
        bundler->has_narrow_vdso = vdso_put_of_process(bundler->desk.outbox, &notice->mapped);
}

static void flush(struct bundler *bundler)
{
    struct error ignored;

    outbox_flush(bundler->desk.outbox, &ignored);
}

static void write_what_grew(struct bundler *bundler, bool completely)
{
    runtimes_follow(bundler->runtimes, completely);
    kernel_names_write(bundler->kernel, completely);
    binaries_report(bundler->binaries);
    flush(bundler);
    bundler->next_tick_ns = now_ns() + TICK_NS;
}

/* All that must not wait for the copy of a large file. */
static void attend(struct bundler *bundler)
{
    uint64_t until_ns = now_ns() + TICK_NS;

    for (struct notice *notice; binaries_have_room(bundler->binaries) && now_ns() < until_ns &&
                                (notice = inbox_take(bundler->inbox));) {
        handle(bundler, notice);
        notice_free(notice);
    }
    bundler->jvms_are_busy = runtimes_ask_jvms(bundler->runtimes);
    if (now_ns() >= bundler->next_tick_ns)
        write_what_grew(bundler, false);
}

bool desk_pause(const struct desk *desk, struct error *err)
{
    if (!desk_has_time(desk, err))
        return false;
    attend(desk->bundler);
    return true;
}

static bool has_files_to_do(struct bundler *bundler)
{
    return binaries_are_waiting(bundler->binaries) || !inbox_is_empty(bundler->inbox);
}

static void work_or_sleep(struct bundler *bundler)
{
    uint64_t now = now_ns(), pause_ns = MAX(bundler->next_tick_ns, now) - now;
    struct pollfd wake = {bundler->wake_fd, POLLIN};
    eventfd_t ignored;

    if (bundler->jvms_are_busy)
        pause_ns = MIN(pause_ns, JVM_POLL_NS);
    if (binaries_are_waiting(bundler->binaries))
        binaries_copy_next(bundler->binaries);
    else if (!has_files_to_do(bundler) && poll(&wake, 1, (int)(pause_ns / NS_PER_MS) + 1) > 0)
        eventfd_read(wake.fd, &ignored);
}

static bool cut_can_wait(const struct bundler *bundler, uint64_t needed_ns)
{
    return now_ns() + needed_ns <= bundler->cut_deadline_ns;
}

/* JVMs are asked last, because what they compile between their map and the cut has no name. */
static void serve_cut(struct bundler *bundler)
{
    uint64_t cut = bundler->wanted_cut;

    if (cut == bundler->finished_cut)
        return;
    if (cut != bundler->asked_cut) {
        if (has_files_to_do(bundler) && cut_can_wait(bundler, JVM_ANSWER_NS + TICK_NS))
            return;
        bundler->asked_cut = cut;
        runtimes_want_maps(bundler->runtimes);
        attend(bundler);
    }
    if ((has_files_to_do(bundler) || bundler->jvms_are_busy) && cut_can_wait(bundler, TICK_NS))
        return;
    write_what_grew(bundler, true);
    if (!has_files_to_do(bundler))
        binaries_forget_before(bundler->binaries, cut);
    flush(bundler);
    bundler->finished_cut = cut;
}

static void tell_what_is_missing(struct bundler *bundler)
{
    uint64_t files = binaries_report(bundler->binaries),
             mappings = inbox_missed_count(bundler->inbox);

    if (mappings) {
        char *reason = string_printf("%s mapping%s came faster than files could be read",
                                     format_count(mappings).text, plural(mappings));

        outbox_put_omission(bundler->desk.outbox, 0,
                            &(struct bundle_omission){"[other files]", reason});
        free(reason);
    }
    if (files + mappings)
        console_note(bundler->desk.console,
                     "left %s file%s out of the bundle; " CONV_NAME
                     " says why, if names are missing.",
                     format_count(files + mappings).text, plural(files + mappings));
    flush(bundler);
}

static void wind_up(struct bundler *bundler)
{
    struct error late;

    attend(bundler);
    runtimes_want_maps(bundler->runtimes);
    attend(bundler);
    write_what_grew(bundler, true);
    while ((has_files_to_do(bundler) || bundler->jvms_are_busy) &&
           desk_has_time(&bundler->desk, &late)) {
        work_or_sleep(bundler);
        attend(bundler);
    }
    if (desk_has_time(&bundler->desk, &late))
        write_what_grew(bundler, true);
    /* With no time left, each of these only becomes an omission. */
    while (binaries_are_waiting(bundler->binaries))
        binaries_copy_next(bundler->binaries);
    tell_what_is_missing(bundler);
}

static void *run(void *argument)
{
    struct bundler *bundler = argument;

    pthread_setname_np(pthread_self(), "bundle");
    vdso_put_own(bundler->desk.outbox);
    bundler->next_tick_ns = now_ns() + TICK_NS;
    while (!is_stopping(bundler)) {
        attend(bundler);
        serve_cut(bundler);
        work_or_sleep(bundler);
    }
    wind_up(bundler);
    eventfd_write(bundler->done_fd, 1);
    return NULL;
}

static void bundler_free(struct bundler *bundler)
{
    runtimes_free(bundler->runtimes);
    binaries_free(bundler->binaries);
    kernel_names_free(bundler->kernel);
    inbox_free(bundler->inbox);
    courier_free(bundler->desk.courier);
    outbox_free(bundler->desk.outbox);
    close_fd(&bundler->wake_fd);
    close_fd(&bundler->done_fd);
    free(bundler);
}

static int start_thread(struct bundler *bundler)
{
    bundler->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bundler->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bundler->wake_fd < 0 || bundler->done_fd < 0)
        return errno;
    return pthread_create(&bundler->thread, NULL, run, bundler);
}

struct bundler *bundler_start(const struct bundler_settings *settings, struct writer *writer,
                              const struct console *console, struct error *err)
{
    struct bundler *bundler = NEW(struct bundler);

    bundler->desk = (struct desk){*settings, console, courier_new(is_stopping, bundler),
                                  outbox_new(writer, console), bundler};
    bundler->inbox = inbox_new();
    bundler->kernel = kernel_names_new(bundler->desk.outbox, console);
    bundler->binaries = binaries_new(&bundler->desk);
    bundler->runtimes = runtimes_new(&bundler->desk);

    int code = start_thread(bundler);

    if (!code)
        return bundler;
    bundler_free(bundler);
    error_set(err, code, false, "cannot start the bundle's thread");
    return NULL;
}

static void wake(struct bundler *bundler)
{
    eventfd_write(bundler->wake_fd, 1);
}

void bundler_see_record(struct bundler *bundler, const struct kernel_record *record,
                        uint64_t time_ns)
{
    if (bundler && inbox_put_record(bundler->inbox, record, time_ns))
        wake(bundler);
}

void bundler_see_sample(struct bundler *bundler, const struct tape_event *event,
                        const struct kernel_record *record)
{
    struct kernel_sample sample;

    if (bundler && (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
        kernel_sample_parse(event, record, &sample))
        kernel_names_see(bundler->kernel, &sample);
}

void bundler_see_addresses(struct bundler *bundler, uint64_t ip, struct bytes callchain)
{
    if (bundler && (int64_t)ip < 0)
        kernel_names_see(bundler->kernel,
                         &(struct kernel_sample){.ip = ip, .callchain = callchain});
}

void bundler_see_process(struct bundler *bundler, const struct tape_process *process)
{
    if (bundler && inbox_put_process(bundler->inbox, process))
        wake(bundler);
}

void bundler_catch_up(struct bundler *bundler, uint64_t snapshot_began_ns)
{
    if (!bundler)
        return;
    bundler->cut_deadline_ns = now_ns() + CATCH_UP_NS;
    bundler->wanted_cut = snapshot_began_ns;
    wake(bundler);
}

bool bundler_caught_up(struct bundler *bundler)
{
    return !bundler || bundler->finished_cut == bundler->wanted_cut ||
           now_ns() > bundler->cut_deadline_ns;
}

static bool await_thread(struct bundler *bundler)
{
    struct pollfd done = {bundler->done_fd, POLLIN};

    while (poll(&done, 1, (int)(JVM_POLL_NS / NS_PER_MS)) <= 0) {
        outbox_await_writer(bundler->desk.outbox);
        if (working_time_ns(bundler) > bundler->stop_deadline_ns + GRACE_NS)
            return false;
    }
    return true;
}

void bundler_finish(struct bundler *bundler, bool signalled)
{
    if (!bundler)
        return;
    bundler->stop_deadline_ns =
        working_time_ns(bundler) + (signalled ? SIGNALLED_STOP_NS : STOP_NS);
    wake(bundler);
    if (await_thread(bundler)) {
        pthread_join(bundler->thread, NULL);
        bundler_free(bundler);
    } else {
        outbox_disconnect(bundler->desk.outbox);
        pthread_detach(bundler->thread);
    }
}
