/* The first line is an event as a user types it. The rest is its tracepoint's format, and raw data.
 */
#include "record/events/fields.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = string_copy_n((const char *)data, size), *format = text;
    const char *typed = strsep(&format, "\n");
    uint8_t *raw = memory_zeroed(size + 1, 1);
    struct event_spec spec = {0};
    struct event event = {"fuzzed"};
    string_array texts = {0};
    struct error err;

    memcpy(raw, data, size);
    event_list_split(typed, &texts, &err);
    if (event_spec_parse(typed, false, &spec, &err)) {
        if (strcmp(spec.name, UPROBE_PREFIX) == 0)
            fields_of_uprobe(&spec, &event, &err);
        else
            fields_of_tracepoint(&spec, format ?: "", &event, &err);
    }
    sample_fields_clear_rest(&event.fields, raw, size);
    sample_fields_free(&event.fields);
    free(event.weight_field);
    free(event.probe.binary);
    free(event.probe.function);
    event_spec_free(&spec);
    string_array_free(&texts);
    free(raw);
    free(text);
    return 0;
}
