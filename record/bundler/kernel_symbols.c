#include "record/bundler/kernel_symbols.h"

#include "format/support/text.h"
#include "format/support/units.h"
#include "record/bundler/kallsyms.h"

#define REREAD_NS (30 * NS_PER_S)

enum { MAX_WAITING_SPOTS = 32768 };

struct kernel_symbols {
    FILE *file; /* NULL if none was given */
    struct kallsyms table;
    uint64_t read_ns;  /* 0 if the table must be read before it is used */
    u64_array waiting; /* in code that the table may be too old for */
};

struct kernel_symbols *kernel_symbols_new(int *fd)
{
    struct kernel_symbols *symbols = NEW(struct kernel_symbols);

    symbols->file = fdopen(*fd, "r");
    *fd = -1;
    return symbols;
}

/* BPF programs and trampolines come and go without a trace in /proc/modules. */
static bool is_settled(const struct kallsyms *table, uint64_t spot)
{
    size_t index = kallsyms_first_after(table, spot);

    if (index == table->rows.count ||
        table->rows.items[index].address > spot + (KERNEL_SPOT_BYTES - 1))
        return false;

    const char *module = kallsyms_module(table, &table->rows.items[index]);

    return !same_string(module, "bpf") && !starts_with(module, "__builtin__");
}

static void put_spot(struct kallsyms *table, uint64_t spot, struct buffer *payload)
{
    /* A return address belongs to the function that holds the byte before it. */
    for (size_t i = kallsyms_first_after(table, spot - 1);
         i < table->rows.count && table->rows.items[i].address <= spot + (KERNEL_SPOT_BYTES - 1);
         i++) {
        struct kallsyms_row *row = &table->rows.items[i];

        if (row->written)
            continue;

        struct bundle_symbol symbol = {row->address, row->size, (char *)kallsyms_name(table, row),
                                       (char *)kallsyms_module(table, row)};

        wire_encode(&tape_bundle_schema, &(struct tape_bundle){.kernel_symbols = {&symbol, 1}},
                    payload);
        row->written = true;
    }
}

bool kernel_symbols_put(struct kernel_symbols *symbols, const struct bundler_request *request,
                        struct buffer *payload, struct error *err)
{
    if (!symbols->file)
        return fail(err, "cannot read /proc/kallsyms");
    if (request->modules_changed)
        symbols->read_ns = 0;
    array_each (spot, &request->spots) {
        if (symbols->read_ns && is_settled(&symbols->table, *spot))
            put_spot(&symbols->table, *spot, payload);
        else if (symbols->waiting.count < MAX_WAITING_SPOTS)
            array_push(&symbols->waiting, *spot);
    }
    if (!symbols->waiting.count ||
        (!request->completely && symbols->read_ns && now_ns() - symbols->read_ns < REREAD_NS))
        return true;
    symbols->read_ns = now_ns();
    if (!kallsyms_read(&symbols->table, symbols->file, err))
        return false;
    array_each (spot, &symbols->waiting)
        put_spot(&symbols->table, *spot, payload);
    array_free(&symbols->waiting);
    return true;
}
