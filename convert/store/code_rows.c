#include "convert/store/code_rows.h"

#include <xxhash.h>

#include "format/store/rows.h"
#include "format/table_rows.h"

struct keyed {
    uint64_t id;
    uint32_t day; /* the last one for which it went into the batch */
};

struct code_rows {
    const struct profile *profile;
    struct store_batch *batch;
    uint64_t kernel_shift;
    struct keyed *images, *files, *functions, *frames, *stacks;
    struct buffer row; /* of `symbols`, after its day and id */
    u64_array numbers;
};

static uint64_t stored_address(const struct code_rows *code, uint32_t function, uint64_t address)
{
    const struct profile *profile = code->profile;
    bool is_kernel =
        profile->images.items[profile->functions.items[function].image].kind == IMAGE_KERNEL;

    return is_kernel && address ? address + code->kernel_shift : address;
}

static void start_symbol(struct code_rows *code, enum symbol_kind kind, const char *name,
                         const uint64_t *refs, size_t ref_count)
{
    code->row.size = 0;
    buffer_put_u8(&code->row, kind);
    row_put_text(&code->row, name);
    row_put_numbers(&code->row, refs, ref_count);
}

/* Each leaves the symbol in `code->row`. Its `detail` is the profile's row, less what has columns.
 */

static void encode_image(struct code_rows *code, uint32_t row)
{
    struct profile_image image = code->profile->images.items[row];

    start_symbol(code, SYMBOL_IMAGE, image.name, NULL, 0);
    image.name = NULL;
    row_put_message(&code->row, ROW_SCHEMA(images), &image);
}

static void encode_file(struct code_rows *code, uint32_t row)
{
    struct profile_file file = code->profile->files.items[row];

    start_symbol(code, SYMBOL_FILE, file.path, NULL, 0);
    file.path = NULL;
    row_put_message(&code->row, ROW_SCHEMA(files), &file);
}

static void encode_function(struct code_rows *code, uint32_t row)
{
    struct profile_function function = code->profile->functions.items[row];

    start_symbol(code, SYMBOL_FUNCTION, function.name,
                 (uint64_t[]){code->images[function.image].id, code->files[function.file].id}, 2);
    function.address = stored_address(code, row, function.address);
    function.name = NULL;
    function.image = function.file = 0;
    function.code = (struct buffer){0};
    function.code_lines = (u32_array){0};
    row_put_message(&code->row, ROW_SCHEMA(functions), &function);
}

/* Its `refs` are the files of its runs of lines. */
static void encode_code(struct code_rows *code, uint32_t row)
{
    const struct profile_function *function = &code->profile->functions.items[row];
    struct profile_function only_code = {.code = function->code};

    code->numbers.count = 0;
    for (size_t i = 0; i < function->code_lines.count; i++) {
        uint32_t number = function->code_lines.items[i];
        bool is_file = i % CODE_RUN_NUMBERS == CODE_RUN_FILE;

        if (is_file)
            array_push(&code->numbers, code->files[number].id);
        array_push(&only_code.code_lines, is_file ? 0 : number);
    }
    start_symbol(code, SYMBOL_CODE, "", code->numbers.items, code->numbers.count);
    row_put_message(&code->row, ROW_SCHEMA(functions), &only_code);
    array_free(&only_code.code_lines);
}

typedef void symbol_encoder(struct code_rows *code, uint32_t row);

static struct keyed *key_symbols(struct code_rows *code, size_t count, symbol_encoder *encode)
{
    struct keyed *keys = memory_zeroed(count, sizeof *keys);

    for (uint32_t row = 1; row < count; row++) {
        encode(code, row);
        keys[row].id = XXH64(code->row.data, code->row.size, 0);
    }
    return keys;
}

static void key_frames_and_stacks(struct code_rows *code)
{
    const struct profile *profile = code->profile;

    code->frames = memory_zeroed(profile->frames.count, sizeof *code->frames);
    code->stacks = memory_zeroed(profile->stacks.count, sizeof *code->stacks);
    for (size_t row = 1; row < profile->frames.count; row++) {
        const struct profile_frame *frame = &profile->frames.items[row];
        const uint64_t key[] = {code->frames[frame->inlined_into].id,
                                code->functions[frame->function].id,
                                stored_address(code, frame->function, frame->address),
                                code->files[frame->file].id, frame->line};

        code->frames[row].id = XXH64(key, sizeof key, 0);
    }
    for (size_t row = 1; row < profile->stacks.count; row++) {
        const struct profile_stack *stack = &profile->stacks.items[row];
        const uint64_t key[] = {code->stacks[stack->caller].id, code->frames[stack->frame].id};

        code->stacks[row].id = XXH64(key, sizeof key, 0);
    }
}

struct code_rows *code_rows_new(const struct profile *profile, struct store_batch *batch)
{
    struct code_rows *code = NEW(struct code_rows);
    uint64_t kernel_text = array_last(&profile->recordings)->header.kernel_text;

    *code = (struct code_rows){profile, batch, kernel_text ? STORE_KERNEL_TEXT - kernel_text : 0};
    code->images = key_symbols(code, profile->images.count, encode_image);
    code->files = key_symbols(code, profile->files.count, encode_file);
    code->functions = key_symbols(code, profile->functions.count, encode_function);
    key_frames_and_stacks(code);
    return code;
}

void code_rows_free(struct code_rows *code)
{
    if (!code)
        return;
    free(code->images);
    free(code->files);
    free(code->functions);
    free(code->frames);
    free(code->stacks);
    buffer_free(&code->row);
    array_free(&code->numbers);
    free(code);
}

static bool is_due(struct keyed *key, uint32_t day)
{
    bool due = key->id && key->day != day;

    key->day = day;
    return due;
}

static void add_symbol(struct code_rows *code, uint64_t id, symbol_encoder *encode, uint32_t row,
                       uint32_t day)
{
    struct buffer *out = store_batch_add(code->batch, DICTIONARY_SYMBOLS, day, id);

    if (!out)
        return;
    encode(code, row);
    buffer_put(out, code->row.data, code->row.size);
}

static void add_file(struct code_rows *code, uint32_t row, uint32_t day)
{
    if (is_due(&code->files[row], day))
        add_symbol(code, code->files[row].id, encode_file, row, day);
}

static void add_function(struct code_rows *code, uint32_t row, uint32_t day)
{
    const struct profile_function *function = &code->profile->functions.items[row];

    if (!is_due(&code->functions[row], day))
        return;
    if (is_due(&code->images[function->image], day))
        add_symbol(code, code->images[function->image].id, encode_image, function->image, day);
    add_file(code, function->file, day);
    add_symbol(code, code->functions[row].id, encode_function, row, day);
    for (size_t i = CODE_RUN_FILE; i < function->code_lines.count; i += CODE_RUN_NUMBERS)
        add_file(code, function->code_lines.items[i], day);
    if (function->code.size)
        add_symbol(code, code_id_of(code->functions[row].id), encode_code, row, day);
}

/* The function that holds the code comes first, and then those that were inlined into it. */
static void add_frame(struct code_rows *code, uint32_t row, uint32_t day)
{
    enum { FUNCTIONS, ADDRESSES, FILES, LINES, ARRAYS };
    uint64_t arrays[ARRAYS][PROFILE_MAX_INLINE_DEPTH];
    size_t first = PROFILE_MAX_INLINE_DEPTH;

    for (uint32_t at = row; at; at = code->profile->frames.items[at].inlined_into) {
        const struct profile_frame *frame = &code->profile->frames.items[at];

        add_function(code, frame->function, day);
        add_file(code, frame->file, day);
        first--;
        arrays[FUNCTIONS][first] = code->functions[frame->function].id;
        arrays[ADDRESSES][first] = stored_address(code, frame->function, frame->address);
        arrays[FILES][first] = code->files[frame->file].id;
        arrays[LINES][first] = frame->line;
    }

    struct buffer *out = store_batch_add(code->batch, DICTIONARY_FRAMES, day, code->frames[row].id);

    for (size_t i = 0; out && i < ARRAYS; i++)
        row_put_numbers(out, arrays[i] + first, PROFILE_MAX_INLINE_DEPTH - first);
}

uint64_t code_rows_stack(struct code_rows *code, uint32_t stack, uint32_t day)
{
    const struct profile_stack *stacks = code->profile->stacks.items;
    size_t depth = 0;

    if (!is_due(&code->stacks[stack], day))
        return code->stacks[stack].id;
    /* Also where the stack is known: this recording may be the first to have a function's code. */
    for (uint32_t at = stack; at; at = stacks[at].caller, depth++)
        if (is_due(&code->frames[stacks[at].frame], day))
            add_frame(code, stacks[at].frame, day);

    struct buffer *out =
        store_batch_add(code->batch, DICTIONARY_STACKS, day, code->stacks[stack].id);

    if (out) {
        array_extend(&code->numbers, depth);
        for (uint32_t at = stack, place = (uint32_t)depth; at; at = stacks[at].caller)
            code->numbers.items[--place] = code->frames[stacks[at].frame].id;
        row_put_numbers(out, code->numbers.items, depth);
    }
    return code->stacks[stack].id;
}
