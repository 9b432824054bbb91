#include "record/runtime/jvm/agent/dump.h"

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#ifdef __aarch64__
#define MACHINE EM_AARCH64
#else
#define MACHINE EM_X86_64
#endif

/* The time that the recorder has to take its lock. */
#define FIRST_LEASE_NS UINT64_C(30000000000)

enum { JITDUMP_MAGIC = 0x4a695444, JITDUMP_VERSION = 1, MARK_BYTES = 4096 };
enum { LEASE_CHECK_US = 250000 };

struct file_header {
    uint32_t magic, version, size, machine, unused, pid;
    uint64_t time_ns, flags;
};

struct record_header {
    uint32_t kind, size;
    uint64_t time_ns;
};

/* JVMTI's callbacks take no argument of the agent's, and a JVM has one dump. */
static struct {
    pthread_mutex_t lock;
    int fd;
    char path[32];
    void *mark;
    bool leased;
    uint64_t lease_starts_ns;
    uint64_t code_count;
} dump = {PTHREAD_MUTEX_INITIALIZER, -1};

uint64_t dump_now_ns(void)
{
    struct timespec now = {0};

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void close_locked(void)
{
    if (dump.fd < 0)
        return;
    if (dump.leased)
        unlink(dump.path);
    if (dump.mark)
        munmap(dump.mark, MARK_BYTES);
    close(dump.fd);
    dump.fd = -1;
    dump.mark = NULL;
}

static bool create(void)
{
    struct file_header header = {JITDUMP_MAGIC,      JITDUMP_VERSION, sizeof header, MACHINE, 0,
                                 (uint32_t)getpid(), dump_now_ns()};

    snprintf(dump.path, sizeof dump.path, "/tmp/jit-%u.dump", header.pid);
    unlink(dump.path);
    dump.fd = open(dump.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return dump.fd >= 0 && write(dump.fd, &header, sizeof header) == sizeof header;
}

/* Profilers learn of a jitdump from its executable mapping. */
static bool announce(void)
{
    void *mark = mmap(NULL, MARK_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump.fd, 0);

    if (mark == MAP_FAILED)
        return false;
    if (dump.mark)
        munmap(dump.mark, MARK_BYTES);
    dump.mark = mark;
    return true;
}

/* A warm JVM may not compile for hours, and would neither see the recorder come nor go. */
static void *watch_lease(void *unused)
{
    while (dump_is_wanted())
        usleep(LEASE_CHECK_US);
    return unused;
}

static void start_watching_lease(void)
{
    sigset_t all, before;
    pthread_t thread;

    /* The JVM's signals are for its own threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, watch_lease, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

enum dump_opening dump_open(bool leased)
{
    pthread_mutex_lock(&dump.lock);

    enum dump_opening result = dump.fd < 0 ? DUMP_CREATED : DUMP_WAS_OPEN;

    dump.leased = leased && (result == DUMP_CREATED || dump.leased);
    dump.lease_starts_ns = dump_now_ns() + FIRST_LEASE_NS;
    if ((result == DUMP_CREATED && !create()) || !announce()) {
        close_locked();
        result = DUMP_FAILED;
    }
    pthread_mutex_unlock(&dump.lock);
    if (leased && result == DUMP_CREATED)
        start_watching_lease();
    return result;
}

void dump_close(void)
{
    pthread_mutex_lock(&dump.lock);
    close_locked();
    pthread_mutex_unlock(&dump.lock);
}

bool dump_is_wanted(void)
{
    pthread_mutex_lock(&dump.lock);
    if (dump.fd >= 0 && dump.leased) {
        if (flock(dump.fd, LOCK_EX | LOCK_NB) != 0)
            dump.lease_starts_ns = 0;
        else if (dump_now_ns() < dump.lease_starts_ns)
            flock(dump.fd, LOCK_UN);
        else
            close_locked();
    }

    bool wanted = dump.fd >= 0;

    pthread_mutex_unlock(&dump.lock);
    return wanted;
}

void dump_record_begin(struct dump_record *record, enum dump_record_kind kind)
{
    *record = (struct dump_record){kind};
    record->body = open_memstream(&record->data, &record->size);
}

void dump_put(struct dump_record *record, const void *data, size_t size)
{
    if (record->body)
        fwrite(data, 1, size, record->body);
}

void dump_put_u32(struct dump_record *record, uint32_t value)
{
    dump_put(record, &value, sizeof value);
}

void dump_put_u64(struct dump_record *record, uint64_t value)
{
    dump_put(record, &value, sizeof value);
}

void dump_put_string(struct dump_record *record, const char *text)
{
    dump_put(record, text, strlen(text) + 1);
}

static void write_record(struct dump_record *record, uint64_t time_ns)
{
    if (!record->body)
        return;

    bool whole = !ferror(record->body);

    whole &= fclose(record->body) == 0;

    struct record_header header = {record->kind, (uint32_t)(sizeof header + record->size), time_ns};
    struct iovec parts[] = {{&header, sizeof header}, {record->data, record->size}};

    /* Nothing could be read after a torn record. */
    if (whole && dump.fd >= 0 && writev(dump.fd, parts, 2) != (ssize_t)header.size)
        close_locked();
    free(record->data);
}

void dump_code(const char *name, const void *code, size_t size, uint64_t time_ns,
               struct dump_record *details, size_t detail_count)
{
    struct dump_record load;

    pthread_mutex_lock(&dump.lock);
    dump_record_begin(&load, DUMP_LOAD);
    dump_put_u32(&load, (uint32_t)getpid());
    dump_put_u32(&load, (uint32_t)syscall(SYS_gettid));
    dump_put_u64(&load, (uintptr_t)code); /* where it is mapped */
    dump_put_u64(&load, (uintptr_t)code); /* where it runs */
    dump_put_u64(&load, size);
    dump_put_u64(&load, dump.code_count++);
    dump_put_string(&load, name);
    dump_put(&load, code, size);
    for (size_t i = 0; i < detail_count; i++)
        write_record(&details[i], time_ns);
    write_record(&load, time_ns);
    pthread_mutex_unlock(&dump.lock);
}
