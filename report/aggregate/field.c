#include "report/aggregate/field.h"

#include "format/support/text.h"
#include "report/aggregate/cpp_name.h"
#include "report/source/lookup.h"

const struct field_traits field_traits[FIELD_END] = {
    [FIELD_IMAGE] = {{"image", "image", CELL_LINE}, OF_FUNCTION},
    [FIELD_SYMBOL] = {{"symbol", "symbol", CELL_SYMBOL}, OF_FUNCTION},
    [FIELD_SYMBOL_ADDRESS] = {{"address", "address", CELL_ADDRESS}, OF_FUNCTION, .describes = true},
    [FIELD_SYMBOL_SOURCE] = {{NULL, "source", CELL_PATH}, OF_FUNCTION, .describes = true},
    [FIELD_SYMBOL_FILE] = {{"file", NULL, CELL_PATH}, OF_FUNCTION, .describes = true},
    [FIELD_SYMBOL_LINE] = {{"line", NULL, CELL_NUMBER}, OF_FUNCTION, .describes = true},
    [FIELD_ADDRESS] = {{"address", "address", CELL_ADDRESS}, OF_FRAME},
    [FIELD_SOURCE] = {{NULL, "source", CELL_PATH}, OF_FRAME, .describes = true},
    [FIELD_FILE] = {{"file", NULL, CELL_PATH}, OF_FRAME},
    [FIELD_LINE] = {{"line", NULL, CELL_NUMBER}, OF_FRAME},
    [FIELD_HOST] = {{"host", "host", CELL_NAME}, OF_THREAD},
    [FIELD_LABELS] = {{"labels", "labels", CELL_LINE}, OF_THREAD, .describes = true},
    [FIELD_CGROUP] = {{"cgroup", "cgroup", CELL_PATH}, OF_THREAD},
    [FIELD_MAIN_CGROUP] = {{"cgroup", "cgroup", CELL_PATH}, OF_THREAD, true, .per_run = true},
    [FIELD_PID] = {{"pid", "pid", CELL_NUMBER}, OF_THREAD, .per_run = true},
    [FIELD_INNER_PID] = {{"inner_pid", "inner", CELL_NUMBER}, OF_THREAD, .per_run = true},
    [FIELD_PROCESS] = {{"process", "process", CELL_NAME}, OF_THREAD},
    [FIELD_COMMAND] = {{"command", "command", CELL_LINE}, OF_THREAD, true, .per_run = true},
    [FIELD_PROCESS_IDENTITY] = {{NULL, NULL, CELL_NUMBER}, OF_THREAD, .per_run = true},
    [FIELD_TID] = {{"tid", "tid", CELL_NUMBER}, OF_THREAD, .per_run = true},
    [FIELD_THREAD] = {{"thread", "thread", CELL_NAME}, OF_THREAD},
    [FIELD_THREAD_IDENTITY] = {{NULL, NULL, CELL_NUMBER}, OF_THREAD, .per_run = true},
    [FIELD_CPU] = {{"cpu", "cpu", CELL_NUMBER}, OF_CPU},
};

static struct cell unless_zero(uint64_t number)
{
    return number ? number_cell(number) : (struct cell){0};
}

/* The kernel gives -1 for a task that is being torn down. */
static struct cell unless_unknown(uint32_t number)
{
    return number == UINT32_MAX ? (struct cell){0} : number_cell(number);
}

/* Scripts can count on a name being a string, though a task may call itself "". */
static struct cell name_cell(const char *name)
{
    return text_cell(*name ? name : "[unnamed]");
}

static struct cell kept_text(struct buffer *text, struct interner *strings)
{
    struct cell cell = text_cell(interner_string(strings, buffer_string(text)));

    buffer_free(text);
    return cell;
}

static struct cell image_cell(const struct subject *subject, const struct grouping *grouping)
{
    const struct profile *profile = &subject->selection->profile;
    uint32_t row = profile->functions.items[subject->function].image;
    const struct profile_image *image = &profile->images.items[row];

    if (grouping->long_names && image->kind == IMAGE_NATIVE && *image->path)
        return text_cell(image->path);
    return name_cell(grouping->names ? name_match_image(grouping->names, profile, row)
                                     : image->name);
}

static struct cell symbol_cell(const struct subject *subject, const struct grouping *grouping,
                               struct interner *strings)
{
    const struct profile_function *function =
        &subject->selection->profile.functions.items[subject->function];
    const char *name =
        grouping->names
            ? name_match_function(grouping->names, &subject->selection->profile, subject->function)
            : function->name;
    struct buffer simple = {0};

    if (grouping->demangling == DEMANGLE_NONE && *function->linkage_name &&
        !(function->plain_name && *function->origin))
        return text_cell(function->linkage_name);
    if (grouping->demangling != DEMANGLE_SMART)
        return name_cell(name);
    put_simplified_name(&simple, name);
    return kept_text(&simple, strings);
}

static struct cell source_cell(const char *path, uint32_t line, const struct grouping *grouping)
{
    struct cell cell = text_cell(grouping->long_names ? path : path_base_name(path));

    cell.number = cell.set ? line : 0;
    return cell;
}

static struct cell labels_cell(const string_array *labels, struct interner *strings)
{
    struct buffer text = {0};

    array_each (label, labels)
        buffer_printf(&text, "%s%s", text.size ? " " : "", *label);
    return kept_text(&text, strings);
}

static const char *path_of(uint32_t file, const struct profile *profile,
                           const struct grouping *grouping)
{
    return grouping->names ? name_match_file(grouping->names, profile, file)
                           : profile->files.items[file].path;
}

static struct cell code_value(enum field field, const struct subject *subject,
                              const struct grouping *grouping, struct interner *strings)
{
    const struct profile *profile = &subject->selection->profile;
    const struct profile_function *function = &profile->functions.items[subject->function];
    const struct profile_frame *frame = &profile->frames.items[subject->frame];

    switch (field) {
    case FIELD_IMAGE:
        return image_cell(subject, grouping);
    case FIELD_SYMBOL:
        return symbol_cell(subject, grouping, strings);
    case FIELD_SYMBOL_ADDRESS:
        return unless_zero(function->address);
    case FIELD_SYMBOL_SOURCE:
        return source_cell(path_of(function->file, profile, grouping), function->line, grouping);
    case FIELD_SYMBOL_FILE:
        return text_cell(path_of(function->file, profile, grouping));
    case FIELD_SYMBOL_LINE:
        return unless_zero(function->line);
    case FIELD_ADDRESS:
        return number_cell(frame->address);
    case FIELD_SOURCE:
        return source_cell(path_of(frame->file, profile, grouping), frame->line, grouping);
    case FIELD_FILE:
        return text_cell(path_of(frame->file, profile, grouping));
    default:
        return unless_zero(frame->line);
    }
}

static struct cell task_value(enum field field, const struct subject *subject,
                              struct interner *strings)
{
    const struct profile *profile = &subject->selection->profile;
    const struct profile_thread *thread = &profile->threads.items[subject->thread];
    const struct profile_process *process = thread_process(profile, subject->thread);
    const struct tape_header *header = &thread_recording(profile, subject->thread)->header;

    switch (field) {
    case FIELD_HOST:
        return text_cell(header->host);
    case FIELD_LABELS:
        return labels_cell(&header->labels, strings);
    case FIELD_CGROUP:
    case FIELD_MAIN_CGROUP:
        return text_cell(thread_cgroup(profile, subject->thread)->path);
    case FIELD_PID:
        return unless_unknown(process->pid);
    case FIELD_INNER_PID:
        return unless_zero(process->inner_pid);
    case FIELD_PROCESS:
        return name_cell(process->name);
    case FIELD_COMMAND:
        return text_cell(process->command);
    case FIELD_PROCESS_IDENTITY:
        return number_cell(thread->process);
    case FIELD_TID:
        return unless_unknown(thread->tid);
    case FIELD_THREAD:
        return name_cell(thread->name);
    case FIELD_THREAD_IDENTITY:
        return number_cell(thread->lifetime);
    default:
        return unless_unknown(subject->cpu);
    }
}

struct cell field_value(enum field field, const struct subject *subject,
                        const struct grouping *grouping, struct interner *strings)
{
    if (field_traits[field].scope <= OF_FRAME)
        return code_value(field, subject, grouping, strings);
    return task_value(field, subject, strings);
}
