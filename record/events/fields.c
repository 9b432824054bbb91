#include "record/events/fields.h"

#include <ctype.h>

#include "format/support/text.h"

/* Appends the names that a term lists, between plus signs. False if it is no such term. */
static bool names_in(const char *term, string_array *names)
{
    if (!starts_with(term, "field=") && !starts_with(term, "fields=") &&
        !starts_with(term, "weight="))
        return same_string(term, "fields");
    for (const char *name = strchr(term, '='); *name;) {
        size_t length = strcspn(++name, "+");

        array_push(names, string_copy_n(name, length));
        name += length;
    }
    return true;
}

bool fields_are_all_terms(const struct event_spec *spec)
{
    string_array names = {0};
    bool all = spec->terms.count;

    array_each (term, &spec->terms)
        all &= names_in(*term, &names);
    string_array_free(&names);
    return all;
}

static const char *last_term(const struct event_spec *spec, const char *start)
{
    const char *value = NULL;

    array_each (term, &spec->terms)
        value = starts_with(*term, start) ? *term + strlen(start) : value;
    return value;
}

static uint32_t number_after(const char *line, const char *key)
{
    const char *at = strstr(line, key);

    return at ? (uint32_t)strtoul(at + strlen(key), NULL, 10) : 0;
}

/*
 * From a line such as "field:char comm[16]; offset:8; size:16; signed:0;". False for one that is no
 * field, or neither a number nor text.
 */
static bool parse_field(const char *line, struct sample_field *field)
{
    const char *type = strstr(line, "field:"), *end = type ? strchr(type, ';') : NULL;

    if (!end)
        return false;
    type += strlen("field:");

    bool is_array = end[-1] == ']', of_characters = memmem(type, (size_t)(end - type), "char", 4);
    const char *name_end = is_array ? memrchr(type, '[', (size_t)(end - type)) : end;
    const char *name = name_end;

    while (name && name > type && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
        name--;
    *field = (struct sample_field){.offset = number_after(end, "offset:"),
                                   .size = number_after(end, "size:")};
    if (starts_with(type, "__data_loc") || starts_with(type, "__rel_loc")) {
        field->source = type[2] == 'd' ? FIELD_FROM_LOCATION : FIELD_FROM_RELATIVE_LOCATION;
        is_array = true;
    }
    if (name == name_end || (is_array ? !of_characters : !field->size || field->size > 8))
        return false;
    if (is_array) {
        field->type = VALUE_TEXT;
    } else if (memchr(type, '*', (size_t)(name - type))) {
        field->type = VALUE_ADDRESS;
    } else if (starts_with(type, "int ") || starts_with(type, "pid_t ")) {
        /* A system call's arguments are all given as unsigned words. */
        *field = (struct sample_field){
            .type = VALUE_SIGNED, .offset = field->offset, .size = MIN(field->size, 4)};
    } else if (number_after(end, "signed:")) {
        field->type = VALUE_SIGNED;
    }
    field->name = string_copy_n(name, (size_t)(name_end - name));
    return true;
}

static void parse_format(const char *format, sample_field_list *fields)
{
    char *text = string_copy(format), *rest = text;
    struct sample_field field;

    for (const char *line; (line = strsep(&rest, "\n")) && !starts_with(line, "print fmt:");) {
        if (!parse_field(line, &field))
            continue;
        if (starts_with(field.name, "common_"))
            free(field.name);
        else
            array_push(fields, field);
    }
    free(text);
}

static bool add_field(struct event *event, const sample_field_list *known, const char *name,
                      struct error *err)
{
    const struct sample_field *field = sample_field_named(known, name);
    struct buffer list = {0};

    if (sample_field_named(&event->fields, name))
        return true;
    if (field && event->fields.count == SAMPLE_MAX_FIELDS)
        return fail_usage(err, "an event can have %d fields", SAMPLE_MAX_FIELDS) ||
               fail_advice(err, "name those that you need, as in /fields=NAME+NAME/.");
    if (field) {
        wire_copy(&sample_field_schema, field, array_add(&event->fields));
        return true;
    }
    array_each (other, known)
        buffer_printf(&list, "%s%s", list.size ? ", " : "", other->name);
    error_set(err, 0, true, "%s has no field '%s'; it has %s", event->name, name,
              list.size ? buffer_string(&list) : "none");
    buffer_free(&list);
    return false;
}

bool fields_of_tracepoint(const struct event_spec *spec, const char *format, struct event *event,
                          struct error *err)
{
    const char *weight = last_term(spec, "weight=");
    sample_field_list known = {0};
    string_array names = {0};
    bool ok = true;

    parse_format(format, &known);
    array_each (term, &spec->terms) {
        names_in(*term, &names);
        /* Pointers and text may give away what the program works on, so they must be named. */
        array_each (field, &known)
            if (same_string(*term, "fields") && field->type <= VALUE_SIGNED &&
                !starts_with(field->name, "__"))
                array_push(&names, string_copy(field->name));
    }
    array_each (name, &names)
        ok = ok && add_field(event, &known, *name, err);

    const struct sample_field *weighed = weight ? sample_field_named(&known, weight) : NULL;

    if (ok && weight && (!weighed || weighed->type > VALUE_SIGNED))
        ok = fail_usage(err, "the weight must be one number, and %s is not", weight);
    event->weight_field = weight ? string_copy(weight) : NULL;
    sample_fields_free(&known);
    string_array_free(&names);
    return ok;
}

bool fields_of_uprobe(const struct event_spec *spec, struct event *event, struct error *err)
{
    struct sample_field field = {.offset = PROBE_VALUE_OFFSET, .size = sizeof(uint64_t)};
    string_array names = {0};
    bool ok = spec->terms.count <= 1 && !spec->period && !spec->frequency_hz &&
              (!spec->terms.count || (names_in(spec->terms.items[0], &names) && names.count == 1));
    const char *name = names.count ? names.items[0] : "";

    event->probe = (struct probe_request){string_copy(spec->words.items[0]),
                                          string_copy(spec->words.items[1])};
    if (ok && names.count) {
        ok = starts_with(name, "arg") && name[3] >= '1' && name[3] <= '0' + PROBE_MAX_ARGUMENTS &&
             (!name[4] || same_string(name + 4, ":int"));
    }
    if (ok && names.count) {
        event->probe.argument = (uint32_t)(name[3] - '0');
        field.name = string_copy_n(name, 4);
        field.type = name[4] ? VALUE_SIGNED : VALUE_UNSIGNED;
        field.size = name[4] ? sizeof(int32_t) : field.size;
        array_push(&event->fields, field);
        event->weight_field = last_term(spec, "weight=") ? string_copy(field.name) : NULL;
    }
    string_array_free(&names);
    return ok || fail_usage(err, "a uprobe takes name=TEXT, and one argument") ||
           fail_advice(err, "write /weight=arg1/ or /field=arg1/, up to arg%d; arg1:int is an int.",
                       PROBE_MAX_ARGUMENTS);
}
