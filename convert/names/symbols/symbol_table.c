#include "convert/names/symbols/symbol_table.h"

#include "format/demangle/demangle.h"
#include "format/support/sort.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define MAX_TEXT_BYTES (128 * MIB)

/* Real symbols nest two or three deep. The limit keeps a look-up quick in any file. */
enum { MAX_NESTING = 16 };
enum { PART_SYMBOLS, PART_FILES, PART_TEXT, PART_HAS_ADA };

static size_t leading_underscores(const char *name)
{
    return starts_with(name, GLIBC_ALIAS_PREFIX) ? SIZE_MAX : strspn(name, "_");
}

/*
 * Exported names come first, so that a stripped library and its debug file agree. Versions are
 * left out of the lengths for the same reason: only .symtab spells them out.
 */
static bool is_better_alias(const struct symbol *a, const struct symbol *b)
{
    int order = COMPARE(a->is_label, b->is_label) ?: COMPARE(!a->size, !b->size);

    order = order ?: COMPARE(MIN(b->scope, SYMBOL_WEAK), MIN(a->scope, SYMBOL_WEAK));
    /* Or a stack would show libc's clock_gettime calling itself. */
    order = order ?: COMPARE(starts_with(b->name, "__vdso_"), starts_with(a->name, "__vdso_"));
    order = order ?: COMPARE(leading_underscores(a->name), leading_underscores(b->name));
    order = order ?: COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
    order = order ?: COMPARE(b->scope, a->scope);
    order = order ?: strcmp(a->name, b->name);
    return (order ?: COMPARE(b->size, a->size)) < 0;
}

static const struct symbol *holder_from(const struct symbol_table *table, size_t row,
                                        uint64_t address)
{
    for (unsigned depth = 0; row && depth < MAX_NESTING; depth++) {
        const struct symbol *symbol = &table->symbols.items[row - 1];

        if (address - symbol->start < symbol->size)
            return symbol;
        row = symbol->enclosing;
    }
    return NULL;
}

void symbol_table_finish(struct symbol_table *table)
{
    size_t count = table->symbols.count, kept = 0;

    if (!count)
        return;
    array_sort_by(&table->symbols, start);

    struct symbol *symbols = table->symbols.items;

    for (size_t i = 0; i < count;) {
        struct symbol best = symbols[i];

        for (i++; i < count && symbols[i].start == best.start; i++)
            if (is_better_alias(&symbols[i], &best))
                best = symbols[i];
        if (best.is_label && i < count)
            best.size = MIN(best.size, symbols[i].start - best.start);

        const struct symbol *holder = holder_from(table, kept, best.start);

        best.enclosing = holder ? (uint32_t)(holder - symbols) + 1 : 0;
        if (!holder || !best.is_label)
            symbols[kept++] = best;
    }
    table->symbols.count = kept;
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table->cached.mapping.size)
        array_free(&table->symbols);
    array_free(&table->files);
    cache_entry_release(&table->cached);
    *table = (struct symbol_table){0};
}

static uint64_t put_text(struct buffer *text, const char *name)
{
    uint64_t offset = text->size;

    buffer_put(text, name, strlen(name) + 1);
    return offset;
}

void symbol_table_keep(const struct symbol_table *table, struct cache_key key)
{
    ARRAY(struct symbol) symbols = {0};
    u64_array files = {0};
    struct buffer text = {0};

    array_each (symbol, &table->symbols) {
        /* Any number of symbols may share one long name. */
        if (!key.cache || text.size > MAX_TEXT_BYTES)
            break;
        array_push(&symbols, *symbol);
        array_last(&symbols)->name = (const char *)(uintptr_t)put_text(&text, symbol->name);
    }
    array_each (file, &table->files)
        if (key.cache && text.size <= MAX_TEXT_BYTES)
            array_push(&files, put_text(&text, *file));
    if (text.size <= MAX_TEXT_BYTES)
        cache_put(key, (struct bytes[CACHE_MAX_PARTS]){
                           [PART_SYMBOLS] = array_bytes(&symbols),
                           [PART_FILES] = array_bytes(&files),
                           [PART_TEXT] = buffer_bytes(&text),
                           [PART_HAS_ADA] = bytes_of(table->has_ada),
                       });
    array_free(&symbols);
    array_free(&files);
    buffer_free(&text);
}

bool symbol_table_recall(struct symbol_table *table, struct cache_key key)
{
    if (!cache_get(key, &table->cached))
        return false;
    array_show(&table->symbols, table->cached.parts[PART_SYMBOLS]);
    table->has_ada = *table->cached.parts[PART_HAS_ADA].data;
    return true;
}

static const char *cached_text(const struct symbol_table *table, uint64_t offset)
{
    return (const char *)table->cached.parts[PART_TEXT].data + offset;
}

struct symbol symbol_table_at(const struct symbol_table *table, uint64_t address)
{
    size_t row =
        first_index_where(i, table->symbols.count, table->symbols.items[i].start > address);
    const struct symbol *holder = holder_from(table, row, address);
    struct symbol symbol = holder ? *holder : (struct symbol){0};

    if (holder && table->cached.mapping.size)
        symbol.name = cached_text(table, (uintptr_t)holder->name);
    return symbol;
}

const char *symbol_table_file(const struct symbol_table *table, const struct symbol *symbol)
{
    const uint64_t *offsets = (const void *)table->cached.parts[PART_FILES].data;

    if (!symbol->file)
        return NULL;
    return offsets ? cached_text(table, offsets[symbol->file - 1])
                   : table->files.items[symbol->file - 1];
}
