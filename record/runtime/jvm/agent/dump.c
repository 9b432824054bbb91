#include "record/runtime/jvm/agent/dump.h"

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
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
/* Memory is handed to the mask in blocks. Each mapping is a little longer, so that none merge. */
enum { BLOCK_BYTES = 4 << 20, BLOCK_MAPPING_BYTES = BLOCK_BYTES + MARK_BYTES, MAX_BLOCKS = 1024 };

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
    _Atomic int fd;
    char path[32];
    void *mark;
    bool leased;
    uint64_t lease_starts_ns;
    _Atomic uint64_t code_count;
    struct handed_block {
        uintptr_t start;
        void *mapping;
    } * blocks;
    size_t block_count;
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
    while (dump.block_count)
        munmap(dump.blocks[--dump.block_count].mapping, BLOCK_MAPPING_BYTES);
    free(dump.blocks);
    close(dump.fd);
    dump.fd = -1;
    dump.mark = dump.blocks = NULL;
}

static bool create(void)
{
    struct file_header header = {JITDUMP_MAGIC,      JITDUMP_VERSION, sizeof header, MACHINE, 0,
                                 (uint32_t)getpid(), dump_now_ns()};

    snprintf(dump.path, sizeof dump.path, "/tmp/jit-%u.dump", header.pid);
    unlink(dump.path);
    dump.fd = open(dump.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return dump.fd >= 0 && write(dump.fd, &header, sizeof header) == sizeof header &&
           (dump.blocks = calloc(MAX_BLOCKS, sizeof *dump.blocks));
}

static void *map_as_code(size_t size, uintptr_t offset)
{
    void *mapping = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump.fd, (off_t)offset);

    return mapping == MAP_FAILED ? NULL : mapping;
}

enum dump_opening dump_open(bool leased)
{
    pthread_mutex_lock(&dump.lock);

    enum dump_opening result = dump.fd < 0 ? DUMP_CREATED : DUMP_WAS_OPEN;

    dump.leased = leased && (result == DUMP_CREATED || dump.leased);
    dump.lease_starts_ns = dump_now_ns() + FIRST_LEASE_NS;
    /* Profilers learn of a jitdump from its executable mapping. */
    if (result == DUMP_CREATED && !(create() && (dump.mark = map_as_code(MARK_BYTES, 0)))) {
        close_locked();
        result = DUMP_FAILED;
    }
    pthread_mutex_unlock(&dump.lock);
    return result;
}

void dump_close(void)
{
    pthread_mutex_lock(&dump.lock);
    close_locked();
    pthread_mutex_unlock(&dump.lock);
}

bool dump_is_open(void)
{
    return dump.fd >= 0;
}

void dump_check_lease(void)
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
    pthread_mutex_unlock(&dump.lock);
}

static bool is_handed(uintptr_t start)
{
    for (size_t i = dump.block_count; i--;)
        if (dump.blocks[i].start == start)
            return true;
    return false;
}

void dump_hand_to_mask(uintptr_t address)
{
    struct handed_block block = {address - address % BLOCK_BYTES};

    pthread_mutex_lock(&dump.lock);
    if (dump.fd >= 0 && block.start && dump.block_count < MAX_BLOCKS && !is_handed(block.start) &&
        (block.mapping = map_as_code(BLOCK_MAPPING_BYTES, block.start)))
        dump.blocks[dump.block_count++] = block;
    pthread_mutex_unlock(&dump.lock);
}

void records_put(struct records *records, const void *data, size_t size)
{
    if (!records->failed && size > records->capacity - records->size) {
        size_t capacity = 2 * (records->size + size) + MARK_BYTES;
        uint8_t *grown = realloc(records->data, capacity);

        records->failed = !grown;
        records->data = grown ?: records->data;
        records->capacity = capacity;
    }
    if (records->failed || !size)
        return;
    memcpy(records->data + records->size, data, size);
    records->size += size;
}

static void end_last_record(struct records *records)
{
    uint32_t size = (uint32_t)(records->size - records->last_start);

    if (size && !records->failed)
        memcpy(records->data + records->last_start + offsetof(struct record_header, size), &size,
               sizeof size);
    records->last_start = records->size;
}

void records_begin(struct records *records, enum jitdump_record_kind kind, uint64_t time_ns)
{
    struct record_header header = {kind, 0, time_ns};

    end_last_record(records);
    records_put(records, &header, sizeof header);
}

void records_put_u32(struct records *records, uint32_t value)
{
    records_put(records, &value, sizeof value);
}

void records_put_u64(struct records *records, uint64_t value)
{
    records_put(records, &value, sizeof value);
}

void records_put_varint(struct records *records, uint64_t value)
{
    uint8_t bytes[10];
    size_t count = 0;

    for (; value >= 0x80; value >>= 7)
        bytes[count++] = (uint8_t)(value | 0x80);
    bytes[count++] = (uint8_t)value;
    records_put(records, bytes, count);
}

void records_put_difference(struct records *records, int64_t value)
{
    records_put_varint(records, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

void records_put_text(struct records *records, const char *text)
{
    records_put(records, text, strlen(text));
}

void records_put_string(struct records *records, const char *text)
{
    records_put(records, text, strlen(text) + 1);
}

void records_put_load(struct records *records, const char *name, const void *code, size_t size,
                      uint64_t time_ns)
{
    records_begin(records, JITDUMP_LOAD, time_ns);
    records_put_u32(records, (uint32_t)getpid());
    records_put_u32(records, (uint32_t)syscall(SYS_gettid));
    records_put_u64(records, (uintptr_t)code); /* where it is mapped */
    records_put_u64(records, (uintptr_t)code); /* where it runs */
    records_put_u64(records, size);
    records_put_u64(records, dump.code_count++);
    records_put_string(records, name);
    records_put(records, code, size);
}

bool dump_write(struct records *records)
{
    bool ok = !records->failed;

    end_last_record(records);
    pthread_mutex_lock(&dump.lock);
    /* Nothing could be read after a torn record. */
    if (ok && dump.fd >= 0 &&
        write(dump.fd, records->data, records->size) != (ssize_t)records->size)
        close_locked();
    ok &= dump.fd >= 0;
    pthread_mutex_unlock(&dump.lock);
    free(records->data);
    *records = (struct records){0};
    return ok;
}
