#include "report/writer/page/code.h"

#include <inttypes.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/source/lookup.h"
#include "report/view/annotate/disassemble.h"
#include "report/view/annotate/source_file.h"
#include "report/writer/json_stream.h"
#include "report/writer/names.h"
#include "report/writer/page/origin.h"
#include "report/writer/page/packing.h"

/* A function matters by its own time, or by ten times that with its callees. */
#define DEFAULT_THRESHOLD_PERCENT 0.1
#define MOST_CODE_BYTES (256 * KIB)
enum {
    CALLEES_DISCOUNT = 10,
    DEFAULT_FUNCTIONS = 200,
    CONTEXT_LINES = 3,
    MOST_LINES_BEFORE = 200, /* a line further from the declaration belongs to something else */
    MOST_LINES_TO_BRACE = 12,
};

struct code_file {
    uint32_t row;
    struct source_file source;
    bool is_loaded;
};

struct page_code {
    const struct report *report;
    const struct profile *profile;
    bool with_source;
    bool *matters, *has_instructions; /* for each function */
    uint32_t *file_numbers, *body_numbers;
    ARRAY(struct code_file) files;
    u32_array bodies; /* functions */
    json_t *lines;
    struct id_map known_lines;
};

struct ranked_function {
    uint32_t row;
    double percent;
};

static int compare_ranks(const void *first, const void *second)
{
    const struct ranked_function *a = first, *b = second;

    return COMPARE(b->percent, a->percent) ?: COMPARE(a->row, b->row);
}

/* The share of each function. A recursive one counts more than once, which only ranks it higher. */
static void weigh_functions(const struct selection *selection, double *percents)
{
    const struct profile *profile = &selection->profile;
    uint64_t *weights = memory_zeroed(profile->stacks.count, sizeof *weights);
    double *totals = memory_zeroed(profile->functions.count, sizeof *totals);

    array_each (bucket, &selection->buckets)
        weights[bucket->stack] += bucket->amount.weight;
    for (size_t row = profile->stacks.count - 1; row; row--) {
        struct profile_stack stack = profile->stacks.items[row];

        weights[stack.caller] += weights[row];
        for (uint32_t at = stack.frame; at; at = profile->frames.items[at].inlined_into)
            totals[profile->frames.items[at].function] +=
                percent_of(weights[row], selection->total.weight);
    }
    for (uint32_t row = 1; row < selection->by_frame.count; row++)
        for (uint32_t at = row; at; at = profile->frames.items[at].inlined_into)
            percents[profile->frames.items[at].function] +=
                percent_of(selection->by_frame.items[row].weight, selection->total.weight);
    for (size_t row = 1; row < profile->functions.count; row++)
        percents[row] = MAX(percents[row], MIN(totals[row], 100) / CALLEES_DISCOUNT);
    free(weights);
    free(totals);
}

static void choose_functions(struct page_code *code)
{
    const struct view_options *options = code->report->options;
    const uint32_t *symbols = code->report->selection->symbols.items;
    size_t count = code->profile->functions.count;
    double *percents = memory_zeroed(count, sizeof *percents);
    double *of_symbols = memory_zeroed(count, sizeof *of_symbols);
    double least = options->has_threshold ? options->threshold_percent
                   : options->top         ? 0
                                          : DEFAULT_THRESHOLD_PERCENT;
    bool was_asked = options->top || options->has_threshold;
    uint64_t functions_left = options->top ?: was_asked ? UINT64_MAX : DEFAULT_FUNCTIONS;
    uint64_t bytes_left = was_asked ? UINT64_MAX : MOST_CODE_BYTES;
    ARRAY(struct ranked_function) ranks = {0};

    weigh_functions(code->report->selection, percents);
    for (uint32_t row = 1; row < count; row++) {
        of_symbols[symbols[row]] += percents[row];
        if (percents[row] > 0)
            array_push(&ranks, (struct ranked_function){row, percents[row]});
    }
    array_sort(&ranks, compare_ranks);
    array_each (rank, &ranks) {
        const struct profile_function *function = &code->profile->functions.items[rank->row];
        bool is_named = options->symbol && function_matches(options->symbol, function);
        bool *matters = &code->matters[symbols[rank->row]];

        if (!*matters && functions_left && of_symbols[symbols[rank->row]] >= least) {
            *matters = true;
            functions_left--;
        }
        *matters |= is_named;
        code->has_instructions[rank->row] =
            is_named || (*matters && function->code.size <= bytes_left);
        if (code->has_instructions[rank->row])
            bytes_left -= MIN(function->code.size, bytes_left);
    }
    array_free(&ranks);
    free(percents);
    free(of_symbols);
}

struct page_code *page_code_new(const struct report *report)
{
    const struct profile *profile = &report->selection->profile;
    struct page_code *code = NEW(struct page_code);

    *code = (struct page_code){
        .report = report,
        .profile = profile,
        .with_source = page_asks_for_source(report),
        .matters = memory_zeroed(profile->functions.count, sizeof(bool)),
        .has_instructions = memory_zeroed(profile->functions.count, sizeof(bool)),
        .file_numbers = memory_zeroed(profile->files.count, sizeof(uint32_t)),
        .body_numbers = memory_zeroed(profile->functions.count, sizeof(uint32_t)),
        .lines = allocated(json_array()),
    };
    choose_functions(code);
    return code;
}

void page_code_free(struct page_code *code)
{
    array_each (file, &code->files)
        source_file_free(&file->source);
    array_free(&code->files);
    array_free(&code->bodies);
    id_map_free(&code->known_lines);
    json_decref(code->lines);
    free(code->matters);
    free(code->has_instructions);
    free(code->file_numbers);
    free(code->body_numbers);
    free(code);
}

static uint32_t file_number(struct page_code *code, uint32_t row)
{
    if (row && !code->file_numbers[row]) {
        array_push(&code->files, (struct code_file){row});
        code->file_numbers[row] = (uint32_t)code->files.count;
    }
    return code->file_numbers[row];
}

static struct source_file *source_of(struct page_code *code, uint32_t number)
{
    struct code_file *file = &code->files.items[number - 1];

    if (!file->is_loaded)
        source_file_load(&file->source, &code->profile->files.items[file->row],
                         code->report->options);
    file->is_loaded = true;
    return &file->source;
}

/* The brace that seems to close the function, if that is near. */
static uint64_t last_line_after(const string_array *lines, uint64_t line)
{
    for (uint64_t at = line; at <= MIN(line + MOST_LINES_TO_BRACE, lines->count); at++)
        if (lines->items[at - 1][0] == '}')
            return at;
    return MIN(line + CONTEXT_LINES, lines->count);
}

/* From the function's declaration to just past the frame's line. The rest of the file stays out. */
static void add_lines(struct page_code *code, const struct profile_frame *frame, uint32_t number)
{
    const struct profile_function *function = &code->profile->functions.items[frame->function];
    const struct profile_file *files = code->profile->files.items;
    uint32_t file = file_number(code, frame->file);
    struct source_file *source = source_of(code, file);
    bool is_declared_above = same_string(files[function->file].path, files[frame->file].path) &&
                             function->line && frame->line - function->line <= MOST_LINES_BEFORE;
    uint64_t line =
        is_declared_above ? function->line : frame->line - MIN(frame->line - 1, CONTEXT_LINES);

    if (source->path && !source->doubt && frame->line > source->lines.count)
        source->doubt = "it is too short";
    for (uint64_t last = last_line_after(&source->lines, frame->line); line <= last; line++) {
        uint64_t key = (uint64_t)file << 32 | line;

        if (id_map_get(&code->known_lines, key, number))
            continue;
        id_map_set(&code->known_lines, key, number, 1);
        json_push(code->lines,
                  json_pack("[IIIo]", (json_int_t)number, (json_int_t)file, (json_int_t)line,
                            name_json(source->lines.items[line - 1])));
    }
}

static bool function_matters(const struct page_code *code, uint32_t row)
{
    return code->matters[code->report->selection->symbols.items[row]];
}

struct code_place page_code_place(struct page_code *code, uint32_t row, uint32_t number)
{
    const struct profile_frame *frames = code->profile->frames.items, *frame = &frames[row];
    const struct profile_function *function = frame_function(code->profile, row);
    uint64_t offset = frame->address - function->address;

    while (row && !function_matters(code, frames[row].function))
        row = frames[row].inlined_into;
    if (!row)
        return (struct code_place){0};

    struct code_place place = {file_number(code, frame->file), frame->file ? frame->line : 0};

    if (code->with_source && place.line)
        add_lines(code, frame, number);
    /* The addresses of an interpreted function are made up. */
    if (function->role == FUNCTION_OF_LANGUAGE && !function->code.size)
        return place;
    if (frame->inlined_into || offset >= MIN(function->size, UINT32_MAX))
        return place;
    if (!code->body_numbers[frame->function]) {
        array_push(&code->bodies, frame->function);
        code->body_numbers[frame->function] = (uint32_t)code->bodies.count;
    }
    place.body = code->body_numbers[frame->function];
    place.offset = (uint32_t)offset;
    return place;
}

/* `callees` has 1 + the page's number of each function, by its address and image. */
static void add_instructions(struct page_code *code, const struct profile_function *function,
                             const struct id_map *callees, json_t *list)
{
    const u32_array *runs = &function->code_lines;
    instruction_array instructions = {0};
    size_t run = 0;
    uint64_t run_start = 0;

    disassemble(code->profile->images.items[function->image].machine, buffer_bytes(&function->code),
                function->address, &instructions);
    array_each (instruction, &instructions) {
        uint64_t offset = instruction->address - function->address;
        uint64_t jump = instruction->target - function->address;
        uint32_t callee = id_map_get(callees, instruction->target, function->image);

        for (; run < runs->count && run_start + runs->items[run + CODE_RUN_BYTES] <= offset;
             run += CODE_RUN_NUMBERS)
            run_start += runs->items[run + CODE_RUN_BYTES];

        uint32_t file = run < runs->count ? file_number(code, runs->items[run + CODE_RUN_FILE]) : 0;

        json_push(list,
                  json_pack("[IIoIIII]", (json_int_t)offset, (json_int_t)instruction->size,
                            name_json(instruction->text), (json_int_t)file,
                            (json_int_t)(file ? runs->items[run + CODE_RUN_LINE] : 0),
                            instruction->target && jump < function->size ? (json_int_t)jump : -1,
                            (json_int_t)callee - 1));
    }
    instructions_free(&instructions);
}

static void add_bodies(struct page_code *code, const uint32_t *numbers, json_t *bodies)
{
    const struct profile_function *functions = code->profile->functions.items;
    struct id_map callees = {0};

    for (size_t row = 1; row < code->profile->functions.count; row++)
        if (numbers[row] && functions[row].address)
            id_map_set(&callees, functions[row].address, functions[row].image, numbers[row]);
    array_each (row, &code->bodies) {
        json_t *body =
            json_push(bodies, json_pack("{so}", "address",
                                        json_sprintf("%" PRIx64, functions[*row].address)));
        json_t *instructions = json_put(body, "instructions", json_array());

        if (code->has_instructions[*row] && functions[*row].code.size)
            add_instructions(code, &functions[*row], &callees, instructions);
    }
    id_map_free(&callees);
}

static json_t *file_json(const struct page_code *code, const struct code_file *file)
{
    const char *path = code->profile->files.items[file->row].path;
    struct buffer problem = {0};

    if (file->is_loaded && !file->source.path)
        buffer_printf(&problem,
                      "%s was not found. Say where to look with --source-dir DIR or --source-map "
                      "OLD=NEW.",
                      path);
    else if (file->source.doubt)
        buffer_printf(&problem,
                      "%s may not be the source that was compiled: %s. Counts may stand beside the "
                      "wrong lines.",
                      file->source.path, file->source.doubt);

    json_t *entry = json_pack("{so so}", "path", name_json(path), "problem",
                              name_json(buffer_string(&problem)));

    buffer_free(&problem);
    return entry;
}

void page_code_put(struct page_code *code, const uint32_t *numbers, json_t *event)
{
    json_t *all = allocated(json_pack("{sO}", "lines", code->lines));
    json_t *functions = json_put(all, "functions", json_array());
    json_t *files = json_put(all, "files", json_array());
    struct buffer text = {0};

    add_bodies(code, numbers, json_put(all, "bodies", json_array()));
    for (uint32_t row = 1; row < code->profile->functions.count; row++)
        if (numbers[row] && function_matters(code, row))
            json_push(functions, json_integer(numbers[row] - 1));
    array_each (file, &code->files)
        json_push(files, file_json(code, file));
    json_buffer_value(&text, all);
    json_put(event, "packedCode", page_pack(buffer_bytes(&text)));
    json_put(event, "sourceLineCount", json_count(json_array_size(code->lines)));
    buffer_free(&text);
}
