#include "record/bundle/manager.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "format/support/file.h"
#include "record/bundle/binary/binaries.h"
#include "record/bundle/binary/vdso.h"
#include "record/bundle/jit/jit_processes.h"
#include "record/bundle/kernel_names.h"

/* What grows is looked at this often, which keeps the cost of `kill -9` under a second. */
#define TICK_NS (250 * NS_PER_MS)
#define MAP_WATCH_NS (50 * NS_PER_MS)
#define ANSWER_POLL_NS (10 * NS_PER_MS)
#define ANSWER_NS (500 * NS_PER_MS)
#define CATCH_UP_NS (2 * NS_PER_S)
#define STOP_NS (5 * NS_PER_S)
#define SIGNALLED_STOP_NS (550 * NS_PER_MS)
/* For listing what was left out. A thread that takes longer is stuck, and is left behind. */
#define GRACE_NS (300 * NS_PER_MS)

/* The time at the stop is short, and a busy host would give the bundler little of it. */
enum { STOP_NICENESS = -15 };

struct bundle_manager {
    pthread_t thread;
    _Atomic pid_t tid;
    int wake_fd, done_fd;
    struct inbox *inbox;
    struct bundle_context context;

    /* Requests to the thread. A cut is known by the time at which its snapshot began. */
    _Atomic uint64_t wanted_cut, finished_cut, cut_deadline_ns;
    _Atomic bool is_stopping;

    /* The thread's own. */
    struct binaries *binaries;
    struct jit_processes *jit;
    struct kernel_names kernel;
    uint64_t next_tick_ns, next_watch_ns, asked_cut;
    bool has_narrow_vdso, awaits_answers;
};

static bool copies_names(const struct bundle_manager *manager)
{
    return manager->context.settings.level != BUNDLE_LEVEL_NONE;
}

static void handle(struct bundle_manager *manager, const struct notice *notice)
{
    if (notice->kind == NOTICE_FILE)
        binaries_see(manager->binaries, &notice->mapped);
    else if (notice->kind != NOTICE_VDSO && copies_names(manager))
        jit_processes_see(manager->jit, notice);
    else if (notice->kind == NOTICE_VDSO && !manager->has_narrow_vdso)
        manager->has_narrow_vdso = vdso_put_of_process(&manager->context, &notice->mapped);
    if (notice->kind == NOTICE_GENERATED_CODE)
        manager->next_watch_ns = MIN(manager->next_watch_ns, now_ns() + MAP_WATCH_NS / 5);
}

static void write_what_grew(struct bundle_manager *manager, bool completely)
{
    jit_processes_follow(manager->jit, completely);
    if (copies_names(manager))
        kernel_names_write(&manager->kernel, &manager->context, completely);
    binaries_report(manager->binaries);
    outbox_flush(manager->context.outbox);
    manager->next_tick_ns = now_ns() + TICK_NS;
    manager->next_watch_ns = 0;
}

/* All that must not wait for the copy of a large file. */
static void attend(struct bundle_manager *manager)
{
    uint64_t until_ns = now_ns() + TICK_NS;

    for (struct notice *notice; binaries_have_room(manager->binaries) && now_ns() < until_ns &&
                                (notice = inbox_take(manager->inbox));) {
        handle(manager, notice);
        notice_free(notice);
    }
    manager->awaits_answers = jit_processes_ask(manager->jit);
    if (now_ns() >= manager->next_tick_ns)
        write_what_grew(manager, false);
    if (now_ns() >= manager->next_watch_ns)
        manager->next_watch_ns =
            jit_processes_watch_maps(manager->jit) ? now_ns() + MAP_WATCH_NS : UINT64_MAX;
}

static bool has_files_to_do(struct bundle_manager *manager)
{
    return binaries_are_waiting(manager->binaries) || !inbox_is_empty(manager->inbox);
}

static void step_or_sleep(struct bundle_manager *manager)
{
    uint64_t now = now_ns(),
             pause_ns = MAX(MIN(manager->next_tick_ns, manager->next_watch_ns), now) - now;
    struct pollfd wake = {manager->wake_fd, POLLIN};

    if (manager->awaits_answers)
        pause_ns = MIN(pause_ns, ANSWER_POLL_NS);
    if (binaries_are_waiting(manager->binaries))
        binaries_step(manager->binaries);
    else if (!has_files_to_do(manager) && poll(&wake, 1, (int)(pause_ns / NS_PER_MS) + 1) > 0)
        eventfd_read(wake.fd, &(eventfd_t){0});
}

static bool cut_can_wait(const struct bundle_manager *manager, uint64_t needed_ns)
{
    return now_ns() + needed_ns <= manager->cut_deadline_ns;
}

/* Runtimes are asked last, because what they compile between their map and the cut has no name. */
static void serve_cut(struct bundle_manager *manager)
{
    uint64_t cut = manager->wanted_cut;

    if (cut == manager->finished_cut)
        return;
    if (cut != manager->asked_cut) {
        if (has_files_to_do(manager) && cut_can_wait(manager, ANSWER_NS + TICK_NS))
            return;
        manager->asked_cut = cut;
        jit_processes_want_maps(manager->jit);
        attend(manager);
    }
    if ((has_files_to_do(manager) || manager->awaits_answers) && cut_can_wait(manager, TICK_NS))
        return;
    write_what_grew(manager, true);
    if (!has_files_to_do(manager))
        binaries_forget_before(manager->binaries, cut);
    outbox_flush(manager->context.outbox);
    manager->finished_cut = cut;
}

static void tell_what_is_missing(struct bundle_manager *manager)
{
    const struct bundle_context *context = &manager->context;
    uint64_t files = binaries_report(manager->binaries),
             mappings = inbox_missed_count(manager->inbox);

    if (mappings) {
        char *reason = string_printf("%s mapping%s came faster than files could be read",
                                     format_count(mappings).text, plural(mappings));

        outbox_put_omission(context->outbox, 0, &(struct bundle_omission){"[other files]", reason});
        free(reason);
    }
    if (files + mappings && copies_names(manager))
        console_note(context->console,
                     "left %s file%s out of the bundle; " CONV_NAME
                     " says why, if names are missing.",
                     format_count(files + mappings).text, plural(files + mappings));
    outbox_flush(context->outbox);
}

static void wind_up(struct bundle_manager *manager)
{
    struct error late = {0};

    attend(manager);
    jit_processes_want_maps(manager->jit);
    attend(manager);
    write_what_grew(manager, true);
    while (bundle_has_time(&manager->context, &late) &&
           (has_files_to_do(manager) || manager->awaits_answers)) {
        step_or_sleep(manager);
        attend(manager);
    }
    if (bundle_has_time(&manager->context, &late))
        write_what_grew(manager, true);
    jit_processes_leave(manager->jit);
    error_set(&late, 0, false, "the recording was stopped before it could be read");
    binaries_give_up(manager->binaries, &late);
    tell_what_is_missing(manager);
}

static void *run(void *argument)
{
    struct bundle_manager *manager = argument;

    manager->tid = gettid();
    pthread_setname_np(pthread_self(), "bundle");
    manager->next_tick_ns = now_ns() + TICK_NS;
    /* Files are opened first, as they may not stay. */
    attend(manager);
    vdso_put_own(&manager->context);
    while (!manager->is_stopping) {
        attend(manager);
        serve_cut(manager);
        step_or_sleep(manager);
    }
    wind_up(manager);
    eventfd_write(manager->done_fd, 1);
    return NULL;
}

static void bundle_manager_free(struct bundle_manager *manager)
{
    jit_processes_free(manager->jit);
    binaries_free(manager->binaries);
    kernel_names_free(&manager->kernel);
    inbox_free(manager->inbox);
    opener_free(manager->context.opener);
    bundler_link_free(manager->context.bundler);
    outbox_free(manager->context.outbox);
    free(manager->context.samples);
    close_fd(&manager->wake_fd);
    close_fd(&manager->done_fd);
    free(manager);
}

static int start_thread(struct bundle_manager *manager)
{
    manager->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    manager->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (manager->wake_fd < 0 || manager->done_fd < 0)
        return errno;
    return pthread_create(&manager->thread, NULL, run, manager);
}

struct bundle_manager *bundle_manager_start(const struct bundle_settings *settings,
                                            struct writer *writer, const struct console *console,
                                            struct error *err)
{
    struct bundle_manager *manager = NEW(struct bundle_manager);

    manager->context = (struct bundle_context){*settings,
                                               console,
                                               opener_new(&manager->is_stopping),
                                               bundler_link_new(&manager->is_stopping),
                                               outbox_new(writer, console),
                                               sampled_addresses_new()};
    manager->inbox = inbox_new();
    manager->binaries = binaries_new(&manager->context);
    manager->jit = jit_processes_new(&manager->context);

    int code = start_thread(manager);

    if (!code)
        return manager;
    bundle_manager_free(manager);
    error_set(err, code, false, "cannot start the bundle's thread");
    return NULL;
}

static void wake(struct bundle_manager *manager)
{
    eventfd_write(manager->wake_fd, 1);
}

void bundle_manager_see_record(struct bundle_manager *manager, const struct kernel_record *record,
                               uint64_t time_ns)
{
    if (inbox_put_record(manager->inbox, record, time_ns))
        wake(manager);
}

void bundle_manager_see_sample(struct bundle_manager *manager, const struct kernel_sample *sample)
{
    sampled_addresses_put(manager->context.samples, sample);
}

void bundle_manager_see_process(struct bundle_manager *manager, const struct tape_process *process)
{
    if (inbox_put_process(manager->inbox, process))
        wake(manager);
}

void bundle_manager_catch_up(struct bundle_manager *manager, uint64_t snapshot_began_ns)
{
    manager->cut_deadline_ns = now_ns() + CATCH_UP_NS;
    manager->wanted_cut = snapshot_began_ns;
    wake(manager);
}

bool bundle_manager_caught_up(struct bundle_manager *manager)
{
    return manager->finished_cut == manager->wanted_cut || now_ns() > manager->cut_deadline_ns;
}

/* Without CAP_SYS_NICE this fails, and changes nothing. */
static void hurry(int task)
{
    if (task)
        setpriority(PRIO_PROCESS, (id_t)task, STOP_NICENESS);
}

static bool await_thread(struct bundle_manager *manager)
{
    const struct bundle_context *context = &manager->context;
    struct pollfd done = {manager->done_fd, POLLIN};

    hurry(manager->tid);
    do {
        hurry(bundler_link_pid(context->bundler));
        outbox_await_writer(context->outbox);
        if (bundle_working_time_ns(context) > context->stop_deadline_ns + GRACE_NS)
            return false;
    } while (poll(&done, 1, (int)(ANSWER_POLL_NS / NS_PER_MS)) <= 0);
    return true;
}

void bundle_manager_finish(struct bundle_manager *manager, bool signalled)
{
    if (!manager)
        return;
    manager->context.stop_deadline_ns =
        bundle_working_time_ns(&manager->context) + (signalled ? SIGNALLED_STOP_NS : STOP_NS);
    manager->is_stopping = true;
    wake(manager);
    if (await_thread(manager)) {
        pthread_join(manager->thread, NULL);
        bundle_manager_free(manager);
    } else {
        outbox_disconnect(manager->context.outbox);
        pthread_detach(manager->thread);
    }
}
