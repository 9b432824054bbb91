#include "convert/names/symbols/kernel_symbols.h"

#include "format/support/text.h"

/* kallsyms has no sizes. This keeps a name from spreading over code that it does not list. */
enum { MAX_FUNCTION_BYTES = 1 << 16 };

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

struct kallsyms_line {
    uint64_t address;
    char type;
    const char *name, *module;
};

/* "ADDRESS TYPE NAME", and "\t[MODULE]" for a module's. Cuts `line` into its words. */
static bool parse_line(char *line, struct kallsyms_line *parsed)
{
    char *rest;

    parsed->address = strtoull(line, &rest, 16);
    if (!parsed->address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return false;
    parsed->type = rest[1];
    rest += 3;
    parsed->name = strsep(&rest, "\t");
    parsed->module = "";
    if (rest && *rest++ == '[')
        parsed->module = strsep(&rest, "]");
    return true;
}

/* Other lines only end the function before them. BPF programs soon reuse each other's addresses. */
static bool starts_function(const struct kallsyms_line *line)
{
    return strchr("tTwW", line->type) && !same_string(line->name, "_etext") &&
           !same_string(line->name, "_einittext") && !same_string(line->module, "bpf");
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
        if (!parse_line(strsep(&rest, "\n"), &parsed))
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
                     (struct symbol){line->address + (*line->module ? 0 : shift),
                                     starts_function(line) ? MAX_FUNCTION_BYTES : 0, line->name,
                                     .is_label = true},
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
