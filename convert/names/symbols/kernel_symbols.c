#include "convert/names/symbols/kernel_symbols.h"

#include "format/kallsyms.h"
#include "format/support/text.h"

static void add_function(struct kernel_symbols *symbols, struct symbol symbol, const char *module)
{
    if (!*symbol.name)
        return;
    array_push(&symbols->functions.symbols, symbol);
    if (!*module)
        return;

    char *name = string_printf("[%s]", module);

    symbol.name = interner_string(&symbols->module_names, name);
    array_push(&symbols->modules.symbols, symbol);
    free(name);
}

static void finish(struct kernel_symbols *symbols)
{
    symbol_table_finish(&symbols->functions);
    symbol_table_finish(&symbols->modules);
}

void kernel_symbols_add_bundle(struct kernel_symbols *symbols, const struct bundle *bundle)
{
    size_t count = 0;
    const struct bundle_symbol *bundled = bundle_kernel_symbols(bundle, &count);

    for (size_t i = 0; i < count; i++)
        add_function(
            symbols,
            (struct symbol){bundled[i].address, bundled[i].size, or_empty(bundled[i].name)},
            or_empty(bundled[i].module));
    finish(symbols);
}

/* BPF programs soon reuse each other's addresses, so a list from another time cannot name them. */
static uint64_t size_limit(const struct kallsyms_line *line)
{
    bool lasts = kallsyms_is_function(line) && !same_string(line->module, "bpf");

    return lasts ? KALLSYMS_MAX_FUNCTION_BYTES : 0;
}

void kernel_symbols_add_kallsyms(struct kernel_symbols *symbols, struct buffer *text,
                                 const struct kallsyms_fit *fit)
{
    ARRAY(struct kallsyms_line) lines = {0};
    uint64_t anchor_address = 0;
    struct kallsyms_line parsed;

    symbols->text = *text;
    *text = (struct buffer){0};
    for (char *rest = buffer_string(&symbols->text); rest;) {
        if (!kallsyms_parse_line(strsep(&rest, "\n"), &parsed) || !parsed.address)
            continue;
        if (!*parsed.module && same_string(parsed.name, fit->anchor))
            anchor_address = parsed.address;
        array_push(&lines, parsed);
    }

    bool anchored = anchor_address && fit->anchor_address;
    uint64_t shift = anchored ? fit->anchor_address - anchor_address : 0;

    if (fit->kinship != KALLSYMS_SAME_BOOT &&
        (!anchored || (shift && fit->kinship == KALLSYMS_SAME_RELEASE)))
        lines.count = 0;
    array_each (line, &lines)
        add_function(symbols,
                     (struct symbol){line->address + (*line->module ? 0 : shift), size_limit(line),
                                     line->name, .is_label = true},
                     line->module);
    array_free(&lines);
    finish(symbols);
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    symbol_table_free(&symbols->functions);
    symbol_table_free(&symbols->modules);
    interner_free(&symbols->module_names);
    buffer_free(&symbols->text);
    *symbols = (struct kernel_symbols){0};
}
