#include "report/command/specification.h"

#include "format/support/text.h"
#include "report/source/choose.h"

enum effect { WANT, REFUSE, NAME_EVENT, NOTHING, NAME_FOLDER, WANT_SESSIONS, REFUSE_SESSIONS };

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
    {"session:", WANT_SESSIONS},
    {"session-exclude:", REFUSE_SESSIONS},
    /* One event has one count and one mask. */
    {"count:", NOTHING},
    {"unit-mask:", NOTHING},
};

/* In "COMMON { BASE } { CURRENT }", what each part says about the files to read. */
enum part { COMMON, BASE, CURRENT };

struct source {
    string_array places;
    unsigned wanted, refused; /* masks of enum session */
};

struct reading {
    struct settings *settings;
    struct source sources[CURRENT + 1];
    enum part part, last_part;
    bool names_libraries; /* then image: names the programs that use them */
};

static const struct specification *find_specification(const char *word)
{
    enum file_kind kind;

    for (size_t i = 0; i < COUNT_OF(specifications); i++)
        if (starts_with(word, specifications[i].tag) && !file_kind_at(word, &kind))
            return &specifications[i];
    return NULL;
}

static bool is_brace(const char *word)
{
    return same_string(word, "{") || same_string(word, "}");
}

bool is_specification(const char *word)
{
    return is_brace(word) || find_specification(word);
}

static bool add_sessions(unsigned *sessions, char *list, struct error *err)
{
    for (const char *name; (name = strsep(&list, ","));) {
        if (same_string(name, "current"))
            *sessions |= SESSION_CURRENT;
        else if (same_string(name, "previous"))
            *sessions |= SESSION_PREVIOUS;
        else if (same_string(name, "all") || same_string(name, "*"))
            *sessions |= SESSION_CURRENT | SESSION_PREVIOUS;
        else
            return fail_usage(err, "the only sessions are current and previous, not '%s'", name) ||
                   fail_advice(err, "name the profile, or its folder.");
    }
    return true;
}

static bool want_programs(struct filter *filter, char *paths, struct error *err)
{
    for (const char *path; (path = strsep(&paths, ","));)
        if (!filter_add(filter, MATCH_COMM, true, "--comm", path_base_name(path), err))
            return false;
    return true;
}

static bool check_common(const struct reading *reading, const char *word, struct error *err)
{
    return reading->part == COMMON ||
           fail_usage(err, "%s is between braces, but both sides of a diff have one filter",
                      word) ||
           fail_advice(err, "put it before the braces, or compare two recordings with --diff.");
}

static bool apply(struct reading *reading, const struct specification *specification, char *value,
                  struct error *err)
{
    struct source *source = &reading->sources[reading->part];
    struct filter *filter = &reading->settings->filter;

    switch (specification->effect) {
    case WANT:
    case REFUSE:
        if (same_string(value, "all"))
            return true;
        if (reading->names_libraries && same_string(specification->tag, "image:"))
            return want_programs(filter, value, err);
        return filter_add(filter, specification->criterion, specification->effect == WANT,
                          specification->tag, value, err);
    case NAME_EVENT:
        filter->event = value;
        return true;
    case NAME_FOLDER:
        array_push(&source->places, value);
        return true;
    case WANT_SESSIONS:
        return add_sessions(&source->wanted, value, err);
    case REFUSE_SESSIONS:
        return add_sessions(&source->refused, value, err);
    default:
        return true;
    }
}

static bool fail_braces(struct error *err)
{
    return fail_usage(err, "braces go around the base and the profile, as in { old } { new }") ||
           fail_advice(err, "or use '" RPT_NAME " --diff OLD.profile NEW.profile'.");
}

static bool take_brace(struct reading *reading, bool opens, struct error *err)
{
    if (opens != (reading->part == COMMON) || (opens && reading->last_part == CURRENT))
        return fail_braces(err);
    reading->part = opens ? ++reading->last_part : COMMON;
    return true;
}

static bool take_word(struct reading *reading, char *word, struct error *err)
{
    const struct specification *specification = find_specification(word);
    enum file_kind kind;

    if (is_brace(word))
        return take_brace(reading, *word == '{', err);
    if (specification)
        return (specification->effect >= NAME_FOLDER || check_common(reading, word, err)) &&
               (apply(reading, specification, word + strlen(specification->tag), err) ||
                fail_context(err, "%.*s", (int)strlen(specification->tag) - 1, word));
    if (file_kind_at(word, &kind) && kind == FILE_ELF)
        return check_common(reading, word, err) &&
               filter_add(&reading->settings->filter,
                          reading->names_libraries ? MATCH_COMM : MATCH_IMAGE, true,
                          reading->names_libraries ? "--comm" : "--image", path_base_name(word),
                          err);
    array_push(&reading->sources[reading->part].places, word);
    return true;
}

static const string_array *places_of(const struct reading *reading, enum part part)
{
    return &reading->sources[reading->sources[part].places.count ? part : COMMON].places;
}

static bool find_sessions(const struct reading *reading, enum part part, unsigned *sessions,
                          struct error *err)
{
    const struct source *own = &reading->sources[part], *common = &reading->sources[COMMON];

    *sessions = (own->wanted ?: common->wanted ?: SESSION_CURRENT) & ~own->refused & ~common->refused;
    return *sessions || fail_usage(err, "session-exclude: leaves no session");
}

static bool set_sources(const struct reading *reading, struct error *err)
{
    struct settings *settings = reading->settings;
    const string_array *bases = places_of(reading, BASE);

    if (reading->part != COMMON || (reading->last_part && (settings->base || bases->count > 1)))
        return fail_braces(err);
    if (reading->last_part) {
        settings->base = bases->count ? bases->items[0] : settings->session_dir ?: ".";
        if (!find_sessions(reading, BASE, &settings->base_sessions, err))
            return false;
    }
    settings->operands.count = 0;
    array_each (place, places_of(reading, CURRENT))
        array_push(&settings->operands, *place);
    return find_sessions(reading, CURRENT, &settings->sessions, err);
}

bool take_specifications(struct settings *settings, struct error *err)
{
    struct reading reading = {.settings = settings};
    bool ok = true;

    array_each (word, &settings->operands)
        reading.names_libraries |= starts_with(*word, "lib-image:");
    for (size_t i = 0; ok && i < settings->operands.count; i++)
        ok = take_word(&reading, settings->operands.items[i], err);
    ok = ok && set_sources(&reading, err);
    for (size_t i = 0; i < COUNT_OF(reading.sources); i++)
        array_free(&reading.sources[i].places);
    return ok;
}
