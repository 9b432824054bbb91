#include "report/view/annotate/listing.h"

#include <inttypes.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/view/shorten.h"

enum listing_column {
    SAMPLES,
    PERCENT,
    TOTAL_SAMPLES,
    PLACE,
    TEXT,
    WEIGHT,
    TOTAL_PERCENT,
    KIND,
    IMAGE,
    SYMBOL,
    INLINED,
    FILE_PATH,
    LINE,
    ADDRESS,
    TARGET,
    CALLEE,
    LISTING_COLUMN_END
};

void listing_init(struct listing *listing, const struct report *report, struct table *table)
{
    static const struct column columns[LISTING_COLUMN_END] = {
        [SAMPLES] = {"samples", "samples", CELL_NUMBER},
        [PERCENT] = {"percent", "percent", CELL_PERCENT},
        [TOTAL_SAMPLES] = {"total_samples", "total", CELL_NUMBER},
        [PLACE] = {NULL, "line", CELL_WORD},
        [TEXT] = {"text", "", CELL_LINE},
        [WEIGHT] = {"weight", NULL, CELL_NUMBER},
        [TOTAL_PERCENT] = {"total_percent", NULL, CELL_PERCENT},
        [KIND] = {"kind", NULL, CELL_WORD},
        [IMAGE] = {"image", NULL, CELL_NAME},
        [SYMBOL] = {"symbol", NULL, CELL_SYMBOL},
        [INLINED] = {"inlined", NULL, CELL_SYMBOL},
        [FILE_PATH] = {"file", NULL, CELL_PATH},
        [LINE] = {"line", NULL, CELL_NUMBER},
        [ADDRESS] = {"address", NULL, CELL_ADDRESS},
        [TARGET] = {"target", NULL, CELL_ADDRESS},
        [CALLEE] = {"callee", NULL, CELL_SYMBOL},
    };
    const struct profile *profile = &report->selection->profile;

    *listing = (struct listing){
        report, profile, table,
        .brief = report->options->terminal.height && report->options->top != UINT64_MAX,
        .sources = memory_zeroed(profile->files.count, sizeof(struct source_file *))};
    table->shape = TABLE_LISTING;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        array_push(&table->columns, columns[i]);
    for (uint32_t i = 1; report->options->assembly && i < profile->functions.count; i++)
        id_map_set(&listing->functions_by_address, profile->functions.items[i].address,
                   profile->functions.items[i].image, i);
}

/* In text, a line without samples has no figures. Elsewhere they are 0. */
void listing_add_row(struct listing *listing, const struct annotated *annotated,
                     const struct spot *spot, enum listing_kind kind, const char *text)
{
    const struct selection *selection = listing->report->selection;
    const struct profile *profile = &selection->profile;
    const struct profile_function *function = &profile->functions.items[annotated->function];
    bool all_figures = listing->report->options->format != FORMAT_TEXT;
    struct cell *cells = table_add_row(listing->table, (struct row){.title = listing->title});

    listing->title = NULL;
    if (spot->own.samples || all_figures) {
        cells[SAMPLES] = number_cell(spot->own.samples);
        cells[PERCENT] = real_cell(selection_percent(selection, spot->own));
    }
    if (spot->total.samples || all_figures)
        cells[TOTAL_SAMPLES] = number_cell(spot->total.samples);
    cells[WEIGHT] = number_cell(spot->own.weight);
    cells[TOTAL_PERCENT] = real_cell(selection_percent(selection, spot->total));
    if (text)
        cells[TEXT] = (struct cell){true, interner_string(&listing->table->strings, text)};
    cells[KIND] = text_cell(kind == LISTING_SOURCE ? "source" : "instruction");
    cells[IMAGE] = text_cell(profile->images.items[function->image].name);
    cells[SYMBOL] = text_cell(function->name);
    if (spot->function && spot->function != selection->symbols.items[annotated->function])
        cells[INLINED] = text_cell(profile->functions.items[spot->function].name);
    cells[FILE_PATH] = text_cell(profile->files.items[spot->file].path);
    cells[LINE] = (struct cell){spot->line, .number = spot->line};
    if (kind == LISTING_INSTRUCTION) {
        cells[ADDRESS] = number_cell(spot->address);
        cells[PLACE] = text_cell(table_printf(listing->table, "%4" PRIx64, spot->address));
    } else {
        cells[PLACE] =
            text_cell(spot->line ? table_printf(listing->table, "%4" PRIu32, spot->line) : "   ?");
    }
}

void listing_set_destination(struct listing *listing, uint64_t target, uint32_t callee)
{
    struct cell *cells = array_last(&listing->table->cells) + 1 - LISTING_COLUMN_END;

    cells[TARGET] = (struct cell){target, .number = target};
    cells[CALLEE] = text_cell(listing->profile->functions.items[callee].name);
}

void listing_add_gap(struct listing *listing)
{
    if (listing->report->options->format == FORMAT_TEXT)
        table_add_row(listing->table, (struct row){.tone = TONE_FAINT})[PLACE] = text_cell(" ...");
}

const char *listing_function_name(struct listing *listing, uint32_t function)
{
    const struct terminal *terminal = &listing->report->options->terminal;
    struct buffer name = {0};

    text_put_printable(&name, listing->profile->functions.items[function].name);
    if (terminal->width)
        shorten(&name, CELL_SYMBOL, terminal->width * 2 / 3, terminal);

    const char *kept = interner_string(&listing->table->strings, buffer_string(&name));

    buffer_free(&name);
    return kept;
}

static void warn_of(struct table *table, const char *problem, const char *first, size_t count,
                    const char *advice)
{
    if (count == 1)
        array_push(&table->warnings, string_printf("%s %s. %s", problem, first, advice));
    else
        array_push(&table->warnings, string_printf("%s %s and %s more. %s", problem, first,
                                                   format_count(count - 1).text, advice));
}

static const char *line_advice(const struct profile_image *image)
{
    if (image->kind != IMAGE_JIT)
        return "Build with -g or install debug files, and run " CONV_NAME " again.";
    return *or_empty(image->line_advice) ? image->line_advice
                                         : "Convert the recording again to learn how to get it.";
}

static const char *code_advice(const struct profile_image *image)
{
    return image->kind == IMAGE_JIT
               ? "Generated code is only in a jitdump: have its runtime write one."
               : "Run " CONV_NAME " where the binary is, or record with --bundle full.";
}

/* The advice is for the function that the warning names. */
static void warn_of_functions(struct listing *listing, const char *problem,
                              const u32_array *functions,
                              const char *(*advice)(const struct profile_image *image))
{
    const struct profile *profile = listing->profile;

    if (!functions->count)
        return;

    const struct profile_function *first = &profile->functions.items[functions->items[0]];

    warn_of(listing->table, problem, first->name, functions->count,
            advice(&profile->images.items[first->image]));
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void listing_finish(struct listing *listing)
{
    struct table *table = listing->table;

    for (size_t i = 0; i < listing->profile->files.count; i++) {
        struct source_file *source = listing->sources[i];

        if (source && source->doubt)
            array_push(&table->warnings,
                       string_printf("%s may not be the source that was compiled: %s. Counts may "
                                     "stand beside the wrong lines.",
                                     source->path, source->doubt));
        if (source)
            source_file_free(source);
        free(source);
    }
    array_sort(&table->warnings, compare_strings);
    if (listing->missing_files.count)
        warn_of(table, "Cannot find the source file", listing->missing_files.items[0],
                listing->missing_files.count,
                "Say where to look with --source-dir DIR or --source-map OLD=NEW.");
    warn_of_functions(listing, "There is no line information for", &listing->without_lines,
                      line_advice);
    warn_of_functions(listing, "The profile has no x86 or arm64 code for", &listing->without_code,
                      code_advice);
    array_free(&listing->missing_files);
    array_free(&listing->without_lines);
    array_free(&listing->without_code);
    id_map_free(&listing->functions_by_address);
    free(listing->sources);
}
