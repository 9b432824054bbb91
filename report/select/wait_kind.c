#include "report/select/wait_kind.h"

#include <elf.h>
#include <fnmatch.h>

#include "format/support/text.h"

const char *const wait_kind_names[WAIT_KIND_END + 1] = {
    "other", "lock", "disk", "network", "pipe", "sleep", "poll", "child", "fault", "cpu",
};

enum { MAX_PATTERNS = 24, MAX_SYSCALLS = 12, MAX_NAME_BYTES = 64, NO_SYSCALL = 0 };

/*
 * Functions are matched without leading underscores, a compiler's suffix or the prefix of a system
 * call's entry, which is "sys_" here. The first row that matches holds. System calls that may do
 * several things, such as read(), are not listed.
 */
static const struct {
    struct wait_cause cause;
    const char *functions[MAX_PATTERNS];
    uint16_t x86_64[MAX_SYSCALLS], arm64[MAX_SYSCALLS];
} causes[] = {
    {{WAIT_FAULT},
     {"exc_page_fault", "do_user_addr_fault", "do_page_fault", "handle_mm_fault",
      "handle_userfault"}},
    {{WAIT_LOCK, HABIT_PARKS},
     {"sys_futex*", "do_futex", "futex_wait*", "futex_do_wait", "sys_semop", "*do_semtimedop"},
     {202, 449, 455, 65, 220},
     {98, 449, 455, 193, 192}},
    {{WAIT_SLEEP, HABIT_SLEEPS},
     {"sys_*nanosleep*", "hrtimer_nanosleep*", "do_nanosleep", "timerfd_read*"},
     {35, 230},
     {101, 115}},
    {{WAIT_SLEEP, HABIT_LISTENS},
     {"sys_pause", "sigsuspend", "sys_rt_sigsuspend", "do_sigtimedwait", "signalfd_*"},
     {34, 128, 130},
     {133, 137}},
    {{WAIT_POLL, HABIT_LISTENS},
     {"sys_epoll_*wait*", "do_epoll_wait", "ep_poll", "io_cqring_wait*", "inotify_read",
      "fanotify_read"},
     {232, 281, 441},
     {22, 441}},
    {{WAIT_POLL, HABIT_POLLS},
     {"sys_poll", "sys_ppoll*", "do_sys_poll", "sys_select", "sys_pselect*", "core_sys_select",
      "do_select", "poll_schedule_timeout"},
     {7, 23, 270, 271},
     {72, 73}},
    {{WAIT_CHILD, HABIT_REAPS},
     {"sys_wait4", "sys_waitid", "kernel_wait4", "do_wait", "wait_for_vfork_done", "kernel_clone",
      "do_fork"},
     {61, 247, 58},
     {260, 95}},
    {{WAIT_NETWORK, HABIT_LISTENS},
     {"sys_accept*", "do_accept", "inet_csk_accept", "unix_accept"},
     {43, 288},
     {202, 242}},
    {{WAIT_NETWORK, HABIT_READS},
     {"sys_recv*", "sock_read_iter", "sock_recvmsg", "sock_splice_read", "sk_wait_data",
      "unix_stream_read_generic", "unix_stream_data_wait", "skb_wait_for_more_packets"},
     {45, 47, 299},
     {207, 212, 243}},
    {{WAIT_NETWORK},
     {"sys_sendto", "sys_sendm*", "sys_connect", "sock_write_iter", "sock_sendmsg",
      "splice_to_socket", "sk_stream_wait_*", "sock_alloc_send_pskb", "inet_stream_connect",
      "inet_release", "rpc_wait_bit_killable"},
     {42, 44, 46, 307},
     {203, 206, 211, 269}},
    {{WAIT_PIPE, HABIT_READS},
     {"*pipe_read", "pipe_wait_readable", "fifo_open", "eventfd_read", "n_tty_read", "do_msgrcv",
      "do_mq_timedreceive"}},
    {{WAIT_PIPE}, {"*pipe_write", "pipe_wait*", "n_tty_write", "do_msgsnd", "do_mq_timedsend"}},
    {{WAIT_DISK},
     {"sys_*sync",
      "sys_sync*",
      "do_fsync",
      "vfs_fsync*",
      "io_schedule*",
      "submit_bio_wait",
      "blk_*",
      "blkdev_*",
      "ext4_*",
      "jbd2_*",
      "xfs_*",
      "btrfs_*",
      "f2fs_*",
      "zfs_*",
      "fuse_*",
      "filemap_*",
      "folio_wait_*",
      "wait_on_page_*",
      "balance_dirty_pages*",
      "iomap_*",
      "*read_events",
      "wb_wait_for_completion"},
     {26, 74, 75, 162, 277, 306, 208},
     {227, 82, 83, 81, 84, 267, 4}},
    {{WAIT_LOCK},
     {"sys_flock", "fcntl_setlk", "locks_lock_inode_wait", "mutex_lock*", "rt_mutex_*",
      "rwsem_down_*", "down_read*", "down_write*", "percpu_rwsem_wait"},
     {73},
     {32}},
};

static void plain_name(const char *name, char plain[MAX_NAME_BYTES])
{
    static const char *const entries[] = {"x64_", "ia32_", "arm64_", "se_"};

    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        const char *rest = name + (starts_with(name, entries[i]) ? strlen(entries[i]) : 0);

        if (starts_with(rest, "sys_"))
            name = rest;
    }
    snprintf(plain, MAX_NAME_BYTES, "%.*s", (int)MIN(strcspn(name, ". "), MAX_NAME_BYTES - 1),
             name);
}

struct wait_cause wait_cause_of_kernel_function(const char *name)
{
    char plain[MAX_NAME_BYTES];

    plain_name(name, plain);
    for (size_t row = 0; row < COUNT_OF(causes); row++)
        for (size_t i = 0; i < MAX_PATTERNS && causes[row].functions[i]; i++)
            if (fnmatch(causes[row].functions[i], plain, 0) == 0)
                return causes[row].cause;
    return (struct wait_cause){0};
}

struct wait_cause wait_cause_of_syscall(uint32_t machine, uint64_t number)
{
    if (number == NO_SYSCALL || (machine != EM_X86_64 && machine != EM_AARCH64))
        return (struct wait_cause){0};
    for (size_t row = 0; row < COUNT_OF(causes); row++)
        for (size_t i = 0; i < MAX_SYSCALLS; i++)
            if ((machine == EM_X86_64 ? causes[row].x86_64 : causes[row].arm64)[i] == number)
                return causes[row].cause;
    return (struct wait_cause){0};
}
