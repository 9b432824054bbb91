#include "convert/names/kernel_symbols.h"

#include "format/support/text.h"
#include "format/support/units.h"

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

/* Symbols that mark where a stretch of code ends. */
static bool is_end_marker(const char *name)
{
    return same_string(name, "_etext") || same_string(name, "_einittext");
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

    array_each (line, &lines) {
        /* The file has no sizes. The limit keeps a name from spreading over code that it omits. */
        struct symbol symbol = {line->address + shift, 64 * KIB, line->name, .is_label = true};

        if (!fit->same_boot && !anchored)
            break;
        if (*line->module && (!fit->same_boot || shift))
            continue;
        if (!strchr("tTwW", line->type) || is_end_marker(line->name))
            symbol.size = 0; /* it only ends the function before it */
        add_function(symbols, symbol, line->module);
    }
    array_free(&lines);
    finish(symbols);
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    symbol_table_free(&symbols->functions);
    symbol_table_free(&symbols->modules);
    interner_free(&symbols->module_names);
    buffer_free(&symbols->text);
}
