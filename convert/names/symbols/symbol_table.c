#include "convert/names/symbols/symbol_table.h"

#include <limits.h>

#include "convert/names/demangle.h"
#include "format/support/text.h"

/* Real symbols nest two or three deep. The limit keeps a look-up quick in any file. */
enum { MAX_NESTING = 16 };

/* A radix sort: large programs have a million symbols, and qsort() would take most of conv's time.
 */
static void sort_by_start(struct symbol_table *table)
{
    size_t count = table->symbols.count;
    struct symbol *from = table->symbols.items, *to = memory_resize(NULL, count, sizeof *to);
    uint64_t differing_bits = 0;

    array_each (symbol, &table->symbols)
        differing_bits |= symbol->start ^ from->start;
    for (unsigned shift = 0; shift < 64; shift += CHAR_BIT) {
        size_t next[UCHAR_MAX + 2] = {0};
        struct symbol *sorted = to;

        if (!(uint8_t)(differing_bits >> shift))
            continue;
        for (size_t i = 0; i < count; i++)
            next[(uint8_t)(from[i].start >> shift) + 1]++;
        for (size_t digit = 1; digit <= UCHAR_MAX; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++)
            sorted[next[(uint8_t)(from[i].start >> shift)]++] = from[i];
        to = from;
        from = sorted;
    }
    free(to);
    table->symbols.items = from;
    table->symbols.capacity = count;
}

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
    sort_by_start(table);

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
    array_free(&table->symbols);
}

const struct symbol *symbol_table_at(const struct symbol_table *table, uint64_t address)
{
    size_t row =
        first_index_where(i, table->symbols.count, table->symbols.items[i].start > address);

    return holder_from(table, row, address);
}
