#include "report/command/oprofile.h"

#include "format/support/text.h"

/* Appends the index among `words` of each item of `list`. */
static bool choose_each(const char *list, const char *const *words, u32_array *indexes,
                        struct error *err)
{
    char *copy = string_copy(list), *rest = copy;
    bool ok = true;

    for (const char *item; ok && (item = strsep(&rest, ","));)
        ok = option_choice(item, words, array_add(indexes), err);
    free(copy);
    return ok;
}

static bool check_each(const char *list, const char *const *words, struct error *err)
{
    u32_array indexes = {0};
    bool ok = choose_each(list, words, &indexes, err);

    array_free(&indexes);
    return ok;
}

bool option_demangling(void *field, const char *value, struct error *err)
{
    return option_choice(value, (const char *[]){"normal", "none", "smart", NULL}, field, err);
}

bool option_sort_keys(void *field, const char *value, struct error *err)
{
    static const char *const words[] = {"sample", "symbol",   "image", "debug",
                                        "vma",    "app-name", NULL};
    u32_array *keys = field;
    bool ok = choose_each(value, words, keys, err);

    array_each (key, keys)
        *key = *key > SORT_ADDRESS ? SORT_IMAGE : *key;
    return ok || fail_advice(err, "for opannotate's -s, write --source.");
}

bool is_verbose_levels(const char *word)
{
    static const char *const levels[] = {"all", "debug", "stats", "sfile", "bfd", "level1", NULL};
    struct error ignored;

    return check_each(word, levels, &ignored);
}

bool option_verbose(void *field, const char *value UNUSED, struct error *err UNUSED)
{
    *(bool *)field = true;
    return true;
}

bool option_merge(void *field UNUSED, const char *value, struct error *err)
{
    return check_each(value, (const char *[]){"lib", "cpu", "tid", "tgid", "unitmask", "all", NULL},
                      err);
}

bool option_for_conv(void *field, const char *value UNUSED, struct error *err UNUSED)
{
    console_note(field, "the profile has its names already; to find more binaries, run " CONV_NAME
                        " with --symbol-path or --sysroot.");
    return true;
}

bool option_xml(void *field UNUSED, const char *value UNUSED, struct error *err)
{
    return fail(err, "there is no XML output") || fail_advice(err, "use --format json.");
}

bool option_output_dir(void *field UNUSED, const char *value UNUSED, struct error *err)
{
    return fail(err, "annotated source is one listing, and not a folder of files") ||
           fail_advice(err, "write it with -o FILE.");
}

bool option_list(void *field, const char *value, struct error *err)
{
    char *rest = (char *)value;

    for (const char *item; (item = strsep(&rest, ","));)
        if (!option_strings(field, item, err))
            return false;
    return true;
}

void respell_help_and_version(int argc, char **argv)
{
    for (int i = 1; i < argc && !same_string(argv[i], "--"); i++) {
        if (same_string(argv[i], "-v"))
            argv[i] = "--version";
        else if (same_string(argv[i], "-?") || same_string(argv[i], "--usage"))
            argv[i] = "--help";
    }
}
