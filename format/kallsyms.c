#include "format/kallsyms.h"

#include "format/support/text.h"

/* "ADDRESS TYPE NAME", and then "\t[MODULE]" for a symbol of a module. */
bool kallsyms_parse_line(char *text, struct kallsyms_line *line)
{
    char *rest;

    line->address = strtoull(text, &rest, 16);
    if (rest == text || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return false;
    line->type = rest[1];
    rest += strlen(" T ");
    line->name = strsep(&rest, "\t\r\n");
    line->module = rest && *rest++ == '[' ? strsep(&rest, "]") : "";
    return *line->name;
}

bool kallsyms_is_function(const struct kallsyms_line *line)
{
    const char *name = line->name;
    /* The padding before each function has a symbol too, and Arm marks code and data with $. */
    bool is_marker = *name == '$' || starts_with(name, ".L") || starts_with(name, "__pfx_") ||
                     starts_with(name, "__cfi_") || same_string(name, "_etext") ||
                     same_string(name, "_einittext");

    return strchr("tTwW", line->type) && !is_marker;
}
