#include "convert/runtime/interface/runtime.h"

#include "format/support/file.h"
#include "format/support/text.h"

extern const struct runtime jvm_runtime, v8_runtime, python_runtime, go_runtime, erlang_runtime,
    dotnet_runtime;

/* Where several could answer, the first does. */
static const struct runtime *const table[] = {&jvm_runtime, &v8_runtime,     &python_runtime,
                                              &go_runtime,  &erlang_runtime, &dotnet_runtime};

_Static_assert(COUNT_OF(table) <= 8 * sizeof(runtime_set), "each row needs a bit");

static bool has_row(runtime_set runtimes, size_t row)
{
    return runtimes >> row & 1;
}

runtime_set runtimes_of_file(const char *path)
{
    const char *name = path_base_name(path);
    runtime_set runtimes = 0;

    for (size_t row = 0; row < COUNT_OF(table); row++)
        if (table[row]->is_own_file && table[row]->is_own_file(name))
            runtimes |= (runtime_set)(1U << row);
    return runtimes;
}

bool runtimes_generate_code_in(const char *path)
{
    for (size_t row = 0; row < COUNT_OF(table); row++)
        if (table[row]->holds_generated_code &&
            table[row]->holds_generated_code(path_base_name(path)))
            return true;
    return false;
}

struct runtime_process runtime_process_of(runtime_set runtimes, const char *command)
{
    struct runtime_process process = {runtimes};

    for (size_t row = 0; row < COUNT_OF(table); row++) {
        const char *option = table[row]->frame_pointer_option;

        if (has_row(runtimes, row) && option && strstr(or_empty(command), option))
            process.asked_for_frame_pointers = true;
    }
    return process;
}

const struct runtime *runtime_of_code(const struct bundle_file *file, struct bytes name)
{
    for (size_t row = 0; row < COUNT_OF(table); row++)
        if (table[row]->is_own_code && table[row]->is_own_code(file, name))
            return table[row];
    return NULL;
}

const struct runtime *runtime_of_interpreter(uint32_t interpreter)
{
    for (size_t row = 0; row < COUNT_OF(table); row++)
        if (table[row]->heap_frames && table[row]->heap_frames->interpreter == interpreter)
            return table[row];
    return NULL;
}

bool runtimes_claim_as_interpreter(const char *file_name, const char *symbol)
{
    for (size_t row = 0; row < COUNT_OF(table); row++)
        if (table[row]->is_interpreter_code &&
            table[row]->is_interpreter_code(file_name, or_empty(symbol)))
            return true;
    return false;
}

bool runtimes_know_optional_frame(const char *symbol)
{
    for (size_t row = 0; row < COUNT_OF(table); row++)
        if (table[row]->has_optional_frame && table[row]->has_optional_frame(symbol))
            return true;
    return false;
}

struct runtime_binary runtime_binary_open(struct image_files *files)
{
    for (size_t row = 0; row < COUNT_OF(table); row++) {
        void *tables = table[row]->open_binary ? table[row]->open_binary(files) : NULL;

        if (tables)
            return (struct runtime_binary){table[row], tables};
    }
    return (struct runtime_binary){0};
}

void runtime_binary_close(struct runtime_binary *binary)
{
    free(binary->tables);
}

bool runtime_function_at(struct runtime_binary binary, uint64_t address,
                         struct runtime_function *function)
{
    return binary.runtime && binary.runtime->function_at &&
           binary.runtime->function_at(binary.tables, address, function);
}

static bool answers_for(size_t row, const struct runtime *owner, const struct runtime_frame *frame)
{
    return owner ? table[row] == owner : has_row(frame->process.runtimes, row);
}

bool runtime_leave_frame(const struct runtime *owner, const struct runtime_frame *frame,
                         const struct machine *machine, struct rule_draft *rule)
{
    for (size_t row = 0; row < COUNT_OF(table); row++)
        if (answers_for(row, owner, frame) && table[row]->leave_frame &&
            table[row]->leave_frame(frame, machine, rule))
            return true;
    return false;
}

bool runtime_expand_frame(const struct runtime *owner, const struct runtime_frame *frame,
                          struct code_name *name)
{
    for (size_t row = 0; row < COUNT_OF(table); row++)
        if (answers_for(row, owner, frame) && table[row]->expand_frame &&
            table[row]->expand_frame(frame, name))
            return true;
    return false;
}

struct runtime_advice runtimes_advice(runtime_set runtimes)
{
    struct runtime_advice advice = {
        "Have the runtime write a perf map or a jitdump, and record with the bundle on.",
        "Have the runtime write a jitdump with line tables, and record again.",
    };

    for (size_t row = COUNT_OF(table); row--;) {
        const struct runtime_advice *own = &table[row]->advice;

        if (has_row(runtimes, row))
            advice = (struct runtime_advice){own->names ?: advice.names, own->lines ?: advice.lines,
                                             own->stacks ?: advice.stacks};
    }
    return advice;
}
