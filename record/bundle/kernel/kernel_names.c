#include "record/bundle/kernel/kernel_names.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "record/bundle/kernel/kallsyms.h"

#define REREAD_NS (30 * NS_PER_S)
#define MODULE_CHECK_NS (2 * NS_PER_S)

/* A spot is an aligned run of addresses, known by its first. */
enum { SPOT_BYTES = 256, CACHE_SLOTS = 16384, MAX_SPOTS = 32768 };

struct kernel_names {
    _Atomic uint64_t cache[CACHE_SLOTS]; /* spots that need not be passed on again */
    pthread_mutex_t lock;
    u64_array fresh;

    struct outbox *outbox;
    const struct console *console;
    struct kallsyms table;
    uint64_t read_ns; /* 0 if the table must be read before it is used */
    uint64_t modules_hash, modules_checked_ns;
    u64_array waiting; /* in code that the table may be too old for */
    bool hidden;
};

struct kernel_names *kernel_names_new(struct outbox *outbox, const struct console *console)
{
    struct kernel_names *names = NEW(struct kernel_names);

    pthread_mutex_init(&names->lock, NULL);
    names->outbox = outbox;
    names->console = console;
    return names;
}

void kernel_names_free(struct kernel_names *names)
{
    if (!names)
        return;
    pthread_mutex_destroy(&names->lock);
    kallsyms_free(&names->table);
    array_free(&names->fresh);
    array_free(&names->waiting);
    free(names);
}

static void see_address(struct kernel_names *names, uint64_t address)
{
    uint64_t spot = address / SPOT_BYTES * SPOT_BYTES;
    _Atomic uint64_t *slot = &names->cache[hash_pair(spot, 0) % CACHE_SLOTS];

    if (atomic_load_explicit(slot, memory_order_relaxed) == spot)
        return;
    pthread_mutex_lock(&names->lock);
    if (names->fresh.count < MAX_SPOTS) {
        array_push(&names->fresh, spot);
        *slot = spot;
    }
    pthread_mutex_unlock(&names->lock);
}

void kernel_names_see(struct kernel_names *names, const struct kernel_sample *sample)
{
    see_address(names, sample->ip);
    for (size_t i = 0; i < sample->callchain.size / sizeof(uint64_t); i++) {
        uint64_t address = word_at(sample->callchain, i);

        if (address < (uint64_t)PERF_CONTEXT_MAX)
            see_address(names, address);
        else if (address != (uint64_t)PERF_CONTEXT_KERNEL)
            break;
    }
}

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

static void check_modules(struct kernel_names *names)
{
    names->modules_checked_ns = now_ns();
    if (hash_modules() == names->modules_hash)
        return;
    names->read_ns = 0;
    for (size_t i = 0; i < CACHE_SLOTS; i++)
        names->cache[i] = 0;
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

static void read_table(struct kernel_names *names)
{
    struct error err = {0};

    names->modules_hash = hash_modules();
    names->read_ns = names->modules_checked_ns = now_ns();
    names->hidden = !kallsyms_read(&names->table, "/proc/kallsyms", &err);
    if (!names->hidden)
        return;
    if (err.code == EPERM)
        explain_hiding(&err);
    outbox_put_omission(names->outbox, 0, &(struct bundle_omission){"[kernel]", err.cause});
    console_warn(names->console, "the kernel's functions will have no names: %s.", err.cause);
}

/* BPF programs and trampolines come and go without a trace in /proc/modules. */
static bool is_settled(const struct kallsyms *table, uint64_t spot)
{
    size_t index = kallsyms_first_after(table, spot);

    if (index == table->rows.count || table->rows.items[index].address > spot + (SPOT_BYTES - 1))
        return false;

    const char *module = kallsyms_module(table, &table->rows.items[index]);

    return !same_string(module, "bpf") && !starts_with(module, "__builtin__");
}

static void write_spot(struct kernel_names *names, uint64_t spot)
{
    struct kallsyms *table = &names->table;

    /* A return address belongs to the function that holds the byte before it. */
    for (size_t i = kallsyms_first_after(table, spot - 1);
         i < table->rows.count && table->rows.items[i].address <= spot + (SPOT_BYTES - 1); i++) {
        struct kallsyms_row *row = &table->rows.items[i];

        if (!row->written)
            outbox_put_symbol(names->outbox,
                              &(struct bundle_symbol){row->address, row->size,
                                                      (char *)kallsyms_name(table, row),
                                                      (char *)kallsyms_module(table, row)});
        row->written = true;
    }
}

static int compare_spots(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void kernel_names_write(struct kernel_names *names, bool completely)
{
    if (names->hidden)
        return;
    pthread_mutex_lock(&names->lock);

    u64_array fresh = names->fresh;

    names->fresh = (u64_array){0};
    pthread_mutex_unlock(&names->lock);
    if (names->read_ns && now_ns() - names->modules_checked_ns > MODULE_CHECK_NS)
        check_modules(names);
    array_sort(&fresh, compare_spots); /* so that each block of names is unpacked once */
    array_each (spot, &fresh) {
        if (names->read_ns && is_settled(&names->table, *spot))
            write_spot(names, *spot);
        else if (names->waiting.count < MAX_SPOTS)
            array_push(&names->waiting, *spot);
    }
    array_free(&fresh);
    if (names->waiting.count &&
        (completely || !names->read_ns || now_ns() - names->read_ns > REREAD_NS)) {
        read_table(names);
        array_each (spot, &names->waiting)
            write_spot(names, *spot);
        array_free(&names->waiting);
    }
}
