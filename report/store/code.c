#include "report/store/code.h"

#include "format/store/rows.h"
#include "format/table_rows.h"

struct wanted {
    u64_array ids;
    struct id_map seen;
};

/* Each table refers to the next, so they are fetched from the stacks down and added the other way.
 */
struct reading {
    const struct scope *scope;
    struct profile *tables;
    uint64_t kernel_shift;
    struct id_map *stack_rows;
    struct buffer stacks, frames, functions, code, leaves; /* the answers */
    struct id_map symbol_rows;                             /* by id and kind */
    struct id_map frame_rows, stack_by_caller;
    struct interner frame_keys;
};

static void want(struct wanted *wanted, uint64_t id)
{
    if (!id || id_map_get(&wanted->seen, id, 0))
        return;
    id_map_set(&wanted->seen, id, 0, true);
    array_push(&wanted->ids, id);
}

static void want_all(struct wanted *wanted, struct cursor ids)
{
    while (cursor_left(&ids))
        want(wanted, cursor_u64(&ids));
}

static void wanted_free(struct wanted *wanted)
{
    array_free(&wanted->ids);
    id_map_free(&wanted->seen);
}

#define SYMBOLS "kind, name, refs, detail FROM @symbols"

static bool fetch(const struct reading *reading, const char *columns_and_table,
                  const u64_array *ids, struct buffer *answer, struct error *err)
{
    char *sql = string_printf("SELECT id, %s WHERE %s AND id IN wanted LIMIT 1 BY id",
                              columns_and_table, reading->scope->days);
    bool ok = !ids->count ||
              clickhouse_select(reading->scope->server, sql,
                                (struct given_table[]){given_ids("wanted", ids), {0}}, answer, err);

    free(sql);
    return ok;
}

struct frame_row {
    uint64_t id;
    struct cursor functions, addresses, files, lines;
};

static struct frame_row next_frame(struct cursor *rows)
{
    struct frame_row row = {cursor_u64(rows)};

    row.functions = row_numbers(rows);
    row.addresses = row_numbers(rows);
    row.files = row_numbers(rows);
    row.lines = row_numbers(rows);
    return row;
}

static void want_refs(struct wanted *wanted, const struct buffer *symbols)
{
    for (struct cursor rows = cursor_over(buffer_bytes(symbols)); cursor_left(&rows);) {
        cursor_skip(&rows, sizeof(uint64_t) + sizeof(uint8_t));
        row_bytes(&rows);
        want_all(wanted, row_numbers(&rows));
        row_bytes(&rows);
    }
}

static bool fetch_all(struct reading *reading, const u64_array *stack_ids, struct error *err)
{
    struct wanted frames = {0}, functions = {0}, leaves = {0};
    bool ok = fetch(reading, "frames FROM @stacks", stack_ids, &reading->stacks, err);

    for (struct cursor rows = cursor_over(buffer_bytes(&reading->stacks));
         ok && cursor_left(&rows);) {
        cursor_u64(&rows);
        want_all(&frames, row_numbers(&rows));
    }
    ok = ok && fetch(reading, "functions, addresses, files, lines FROM @frames", &frames.ids,
                     &reading->frames, err);
    for (struct cursor rows = cursor_over(buffer_bytes(&reading->frames));
         ok && cursor_left(&rows);) {
        struct frame_row frame = next_frame(&rows);

        want_all(&functions, frame.functions);
        want_all(&leaves, frame.files);
    }
    ok = ok && fetch(reading, SYMBOLS, &functions.ids, &reading->functions, err);
    array_each (id, &functions.ids)
        *id = code_id_of(*id);
    ok = ok && (!reading->scope->question->wants_machine_code ||
                fetch(reading, SYMBOLS, &functions.ids, &reading->code, err));
    want_refs(&leaves, &reading->functions);
    want_refs(&leaves, &reading->code);
    ok = ok && fetch(reading, SYMBOLS, &leaves.ids, &reading->leaves, err);
    wanted_free(&frames);
    wanted_free(&functions);
    wanted_free(&leaves);
    return ok;
}

/* A reference that leads nowhere fails the cursor. */
static uint32_t next_symbol_row(const struct reading *reading, struct cursor *ids,
                                enum symbol_kind kind)
{
    uint64_t id = cursor_u64(ids);
    uint32_t row = id_map_get(&reading->symbol_rows, id, kind);

    ids->failed |= !row && (id || kind != SYMBOL_FILE);
    return row;
}

static uint64_t address_as_run(const struct reading *reading, uint32_t image, uint64_t address)
{
    return address && reading->tables->images.items[image].kind == IMAGE_KERNEL
               ? address + reading->kernel_shift
               : address;
}

static void rename_row(char **field, char **name)
{
    free(*field);
    *field = *name;
    *name = NULL;
}

static void add_code(struct reading *reading, uint64_t id, struct cursor *files,
                     struct cursor *rows)
{
    uint32_t row = id_map_get(&reading->symbol_rows, code_id_of(id), SYMBOL_FUNCTION);
    struct profile_function *function = &reading->tables->functions.items[row];
    struct profile_function only_code = {0};

    row_message(rows, ROW_SCHEMA(functions), &only_code);
    for (size_t i = CODE_RUN_FILE; i < only_code.code_lines.count; i += CODE_RUN_NUMBERS)
        only_code.code_lines.items[i] = next_symbol_row(reading, files, SYMBOL_FILE);
    if (row && !function->code.size && !function->code_lines.count) {
        buffer_put(&function->code, only_code.code.data, only_code.code.size);
        array_each (number, &only_code.code_lines)
            array_push(&function->code_lines, *number);
    }
    wire_free(ROW_SCHEMA(functions), &only_code);
}

static void add_symbol(struct reading *reading, struct cursor *rows)
{
    struct profile *tables = reading->tables;
    uint64_t id = cursor_u64(rows);
    enum symbol_kind kind = cursor_u8(rows);
    char *name = row_text(rows);
    struct cursor refs = row_numbers(rows);

    if (kind == SYMBOL_IMAGE) {
        id_map_set(&reading->symbol_rows, id, kind, (uint32_t)tables->images.count);
        row_message(rows, ROW_SCHEMA(images), array_add(&tables->images));
        rename_row(&array_last(&tables->images)->name, &name);
    } else if (kind == SYMBOL_FILE) {
        id_map_set(&reading->symbol_rows, id, kind, (uint32_t)tables->files.count);
        row_message(rows, ROW_SCHEMA(files), array_add(&tables->files));
        rename_row(&array_last(&tables->files)->path, &name);
    } else if (kind == SYMBOL_FUNCTION) {
        id_map_set(&reading->symbol_rows, id, kind, (uint32_t)tables->functions.count);

        struct profile_function *function = array_add(&tables->functions);

        row_message(rows, ROW_SCHEMA(functions), function);
        rename_row(&function->name, &name);
        function->image = next_symbol_row(reading, &refs, SYMBOL_IMAGE);
        function->file = next_symbol_row(reading, &refs, SYMBOL_FILE);
        function->address = address_as_run(reading, function->image, function->address);
    } else if (kind == SYMBOL_CODE) {
        add_code(reading, id, &refs, rows);
    } else {
        rows->failed = true;
    }
    rows->failed |= refs.failed;
    free(name);
}

static void add_frame(struct reading *reading, struct cursor *rows)
{
    struct profile *tables = reading->tables;
    struct frame_row stored = next_frame(rows);
    uint32_t row = 0;

    while (cursor_left(&stored.functions)) {
        struct profile_frame frame = {next_symbol_row(reading, &stored.functions, SYMBOL_FUNCTION),
                                      .inlined_into = row};

        frame.address = address_as_run(reading, tables->functions.items[frame.function].image,
                                       cursor_u64(&stored.addresses));
        frame.file = next_symbol_row(reading, &stored.files, SYMBOL_FILE);
        frame.line = (uint32_t)cursor_u64(&stored.lines);

        const uint64_t key[] = {frame.function, frame.address, frame.file, frame.line, row};

        row = interner_add(&reading->frame_keys, (struct bytes){(const uint8_t *)key, sizeof key});
        if (row == tables->frames.count)
            array_push(&tables->frames, frame);
    }
    rows->failed |= !row || stored.functions.failed || stored.files.failed;
    if (row)
        id_map_set(&reading->frame_rows, stored.id, 0, row);
}

static void add_stack(struct reading *reading, struct cursor *rows)
{
    struct profile *tables = reading->tables;
    uint64_t id = cursor_u64(rows);
    uint32_t row = 0;

    for (struct cursor frames = row_numbers(rows); cursor_left(&frames) && !rows->failed;) {
        struct profile_stack stack = {row,
                                      id_map_get(&reading->frame_rows, cursor_u64(&frames), 0)};

        rows->failed = !stack.frame;
        row = id_map_get(&reading->stack_by_caller, stack.caller, stack.frame);
        if (!row) {
            row = (uint32_t)tables->stacks.count;
            array_push(&tables->stacks, stack);
            id_map_set(&reading->stack_by_caller, stack.caller, stack.frame, row);
        }
    }
    if (row)
        id_map_set(reading->stack_rows, id, 0, row);
}

static bool add_rows(struct reading *reading, const struct buffer *answer,
                     void (*add_row)(struct reading *, struct cursor *))
{
    struct cursor rows = cursor_over(buffer_bytes(answer));

    while (cursor_left(&rows))
        add_row(reading, &rows);
    return !rows.failed;
}

/* Where the recordings are of several boots, no one place is right. */
static uint64_t find_kernel_shift(const struct profile *tables)
{
    uint64_t kernel_text = tables->recordings.items[1].header.kernel_text;

    for (size_t row = 2; row < tables->recordings.count; row++)
        if (tables->recordings.items[row].header.kernel_text != kernel_text)
            return 0;
    return kernel_text ? kernel_text - STORE_KERNEL_TEXT : 0;
}

bool store_read_stacks(const struct scope *scope, const u64_array *ids, struct id_map *rows,
                       struct error *err)
{
    struct reading reading = {scope, &scope->sums->tables, find_kernel_shift(&scope->sums->tables),
                              rows};
    bool ok = fetch_all(&reading, ids, err);

    if (ok && !(add_rows(&reading, &reading.leaves, add_symbol) &&
                add_rows(&reading, &reading.functions, add_symbol) &&
                add_rows(&reading, &reading.code, add_symbol) &&
                add_rows(&reading, &reading.frames, add_frame) &&
                add_rows(&reading, &reading.stacks, add_stack)))
        ok = scope_fail_lost_rows(scope, err);
    array_each (id, ids)
        ok = ok && (id_map_get(rows, *id, 0) || scope_fail_lost_rows(scope, err));
    buffer_free(&reading.stacks);
    buffer_free(&reading.frames);
    buffer_free(&reading.functions);
    buffer_free(&reading.code);
    buffer_free(&reading.leaves);
    id_map_free(&reading.symbol_rows);
    id_map_free(&reading.frame_rows);
    interner_free(&reading.frame_keys);
    id_map_free(&reading.stack_by_caller);
    return ok && (profile_validate(reading.tables, err) ||
                  fail_context(err, "%s", clickhouse_name(scope->server)));
}
