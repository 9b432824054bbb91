#include "report/command/oprofile.h"

#include "format/support/text.h"
#include "report/command/choose.h"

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
    return ok;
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

enum effect { WANT, REFUSE, NAME_EVENT, NAME_FOLDER, NAME_SESSION, NOTHING };

static const struct specification {
    const char *tag;
    enum effect effect;
    enum criterion criterion;
} specifications[] = {
    {"image:", WANT, MATCH_IMAGE},
    {"image-exclude:", REFUSE, MATCH_IMAGE},
    {"lib-image:", WANT, MATCH_IMAGE},
    {"lib-image-exclude:", REFUSE, MATCH_IMAGE},
    {"binary:", WANT, MATCH_IMAGE},
    {"tgid:", WANT, MATCH_PID},
    {"tid:", WANT, MATCH_TID},
    {"cpu:", WANT, MATCH_CPU},
    {"event:", NAME_EVENT},
    {"archive:", NAME_FOLDER},
    {"session:", NAME_SESSION},
    /* One event has one count and one mask. */
    {"count:", NOTHING},
    {"unit-mask:", NOTHING},
};

static const struct specification *find_specification(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(specifications); i++)
        if (starts_with(word, specifications[i].tag))
            return &specifications[i];
    return NULL;
}

bool is_specification(const char *word)
{
    enum file_kind kind;

    return find_specification(word) && !file_kind_at(word, &kind);
}

/* Leaves in `*word` the file that it names, or NULL. */
static bool apply(struct settings *settings, char **word, struct error *err)
{
    const struct specification *specification = find_specification(*word);
    char *value = *word + strlen(specification->tag);

    *word = NULL;
    switch (specification->effect) {
    case WANT:
    case REFUSE:
        return same_string(value, "all") ||
               filter_add(&settings->filter, specification->criterion,
                          specification->effect == WANT, specification->tag, value, err) ||
               fail_context(err, "%s", specification->tag);
    case NAME_EVENT:
        settings->filter.event = value;
        return true;
    case NAME_FOLDER:
        *word = value;
        return true;
    case NAME_SESSION:
        return same_string(value, "current") ||
               fail_usage(err, "session:%s: there are no named sessions", value) ||
               fail_advice(err, "name the profile; the previous one is kept as NAME.profile.old.");
    default:
        return true;
    }
}

bool take_specifications(struct settings *settings, struct error *err)
{
    size_t kept = 0;

    array_each (operand, &settings->operands) {
        char *word = *operand;
        enum file_kind kind;

        if (same_string(word, "{") || same_string(word, "}"))
            return fail_usage(err, "braces are not needed to compare profiles") ||
                   fail_advice(err, "use '" RPT_NAME " --diff OLD.profile NEW.profile'.");
        if (is_specification(word)) {
            if (!apply(settings, &word, err))
                return false;
        } else if (file_kind_at(word, &kind) && kind == FILE_ELF) {
            if (!filter_add(&settings->filter, MATCH_IMAGE, true, "--image", path_base_name(word),
                            err))
                return false;
            word = NULL;
        }
        if (word)
            settings->operands.items[kept++] = word;
    }
    settings->operands.count = kept;
    return true;
}
