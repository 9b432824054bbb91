#include "report/annotate/listing.h"

#include <inttypes.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/annotate/disassemble.h"

enum {
    CONTEXT = 3,          /* lines or instructions beside one that has samples */
    MAX_BRIEF_GAP = 12,   /* between two that have samples, before some are left out */
    MAX_SOURCE_GAP = 200, /* beyond it, lines belong to other functions */
    COMMENT_COLUMN = 36,
};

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
    };
    const struct profile *profile = &report->selection->profile;

    *listing = (struct listing){
        report, table,
        .brief = report->options->terminal.height && report->options->top != UINT64_MAX,
        .sources = memory_zeroed(profile->files.count, sizeof(struct source *))};
    table->shape = TABLE_LISTING;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        array_push(&table->columns, columns[i]);
    for (uint32_t i = 1; report->options->assembly && i < profile->functions.count; i++)
        id_map_set(&listing->functions_by_address, profile->functions.items[i].address,
                   profile->functions.items[i].image, i);
}

static const struct profile *profile_of(const struct listing *listing)
{
    return &listing->report->selection->profile;
}

/* In text, a line without samples has no figures. Elsewhere they are 0. */
static struct cell *add_row(struct listing *listing, const struct annotated *annotated,
                            const struct spot *spot, const char *kind, const char *text)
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
    cells[KIND] = text_cell(kind);
    cells[IMAGE] = text_cell(profile->images.items[function->image].name);
    cells[SYMBOL] = text_cell(function->name);
    if (spot->function && spot->function != selection->symbols.items[annotated->function])
        cells[INLINED] = text_cell(profile->functions.items[spot->function].name);
    cells[FILE_PATH] = text_cell(profile->files.items[spot->file].path);
    cells[LINE] = (struct cell){spot->line, .number = spot->line};
    return cells;
}

static void add_gap(struct listing *listing)
{
    if (listing->report->options->format == FORMAT_TEXT)
        table_add_row(listing->table, (struct row){.tone = TONE_FAINT})[PLACE] = text_cell(" ...");
}

static struct source *source_of(struct listing *listing, uint32_t row)
{
    const struct profile_file *file = &profile_of(listing)->files.items[row];
    struct source **source = &listing->sources[row];

    if (*source)
        return *source;
    *source = NEW(struct source);
    if (row)
        source_load(*source, file, listing->report->options);
    if (row && !(*source)->path)
        array_push(&listing->missing_files, file->path);
    return *source;
}

static void add_line(struct listing *listing, const struct annotated *annotated,
                     const struct spot *spot)
{
    const string_array *lines = &source_of(listing, spot->file)->lines;
    const char *text =
        spot->line && spot->line <= lines->count ? lines->items[spot->line - 1] : NULL;

    add_row(listing, annotated, spot, "source", text)[PLACE] =
        text_cell(spot->line ? table_printf(listing->table, "%4" PRIu32, spot->line) : "   ?");
}

/* Lines without samples, in the same file as `spot`, from `from` to before `end`. */
static void add_cold_lines(struct listing *listing, const struct annotated *annotated,
                           const struct spot *spot, uint64_t from, uint64_t end)
{
    end = MIN(end, source_of(listing, spot->file)->lines.count + 1);
    for (uint64_t line = MAX(from, 1); line < end; line++)
        add_line(listing, annotated, &(struct spot){spot->function, spot->file, (uint32_t)line});
}

/* After the brace that seems to close the function, if that is near. */
static uint64_t end_of_function(const string_array *lines, uint64_t line, uint64_t max_gap)
{
    for (uint64_t at = line; at <= MIN(line + max_gap, lines->count); at++)
        if (lines->items[at - 1][0] == '}')
            return at + 1;
    return line + 1 + CONTEXT;
}

/* The spots from `first` to before `end` are of one function in one file. */
static void add_lines(struct listing *listing, const struct annotated *annotated,
                      const struct spot *first, const struct spot *end, uint64_t max_gap)
{
    const struct profile_function *function =
        &profile_of(listing)->functions.items[first->function];
    const struct profile_file *files = profile_of(listing)->files.items;
    struct source *source = source_of(listing, first->file);
    bool declared_here = same_string(files[function->file].path, files[first->file].path);
    uint64_t next = declared_here ? function->line : 0;

    for (const struct spot *spot = first; spot < end; spot++) {
        uint64_t context_start = spot->line - MIN(spot->line, CONTEXT);

        if (spot->line && (!next || next > spot->line))
            next = context_start;
        if (source->path && spot->line > next + max_gap) {
            add_cold_lines(listing, annotated, spot, next, next + CONTEXT);
            add_gap(listing);
            next = context_start;
        }
        add_cold_lines(listing, annotated, spot, next, spot->line);
        add_line(listing, annotated, spot);
        next = spot->line ? (uint64_t)spot->line + 1 : next;
    }
    if (end[-1].line)
        add_cold_lines(listing, annotated, first, next,
                       end_of_function(&source->lines, end[-1].line, MAX_BRIEF_GAP));
    if (source->path && !source->doubt && end[-1].line > source->lines.count)
        source->doubt = "it is too short";
}

static const char *heading(struct listing *listing, const struct annotated *annotated)
{
    const struct selection *selection = listing->report->selection;
    const struct profile_function *function =
        &selection->profile.functions.items[annotated->function];

    return table_printf(listing->table, "%s in %s: %.2f%%, %.2f%% with callees", function->name,
                        selection->profile.images.items[function->image].name,
                        selection_percent(selection, annotated->whole.own),
                        selection_percent(selection, annotated->whole.total));
}

static void add_source(struct listing *listing, const struct annotated *annotated)
{
    const struct profile *profile = profile_of(listing);
    const struct spot *last = array_last(&annotated->lines);
    uint32_t symbol = listing->report->selection->symbols.items[annotated->function];
    bool has_lines = false;

    for (const struct spot *first = annotated->lines.items, *end; first <= last; first = end) {
        const char *found = source_of(listing, first->file)->path;
        const char *path = found ? found : profile->files.items[first->file].path;
        bool inlined = first->function != symbol, has_samples = false;

        for (end = first;
             end <= last && end->function == first->function && end->file == first->file; end++)
            has_samples |= end->own.samples > 0;
        has_lines |= first->file > 0;
        if (inlined && !has_samples)
            continue;
        listing->title = table_printf(listing->table, "%s%s (%s)", inlined ? "Inlined there: " : "",
                                      inlined ? profile->functions.items[first->function].name
                                              : heading(listing, annotated),
                                      *path ? path : "no line information");
        add_lines(listing, annotated, first, end,
                  inlined || listing->brief ? MAX_BRIEF_GAP : MAX_SOURCE_GAP);
    }
    if (!has_lines)
        array_push(&listing->without_lines, profile->functions.items[symbol].name);
}

static void add_instruction(struct listing *listing, const struct annotated *annotated,
                            const struct spot *spot, const struct instruction *instruction)
{
    const struct profile *profile = profile_of(listing);
    uint32_t image = profile->functions.items[annotated->function].image;
    struct buffer text = {0};

    if (instruction) {
        uint32_t target = id_map_get(&listing->functions_by_address, instruction->target, image);

        buffer_put_string(&text, instruction->text);
        if (target && instruction->target)
            buffer_printf(&text, " <%s>", profile->functions.items[target].name);
    }
    if (spot->line && listing->report->options->format == FORMAT_TEXT)
        buffer_printf(&text, "%*s  // %s:%" PRIu32,
                      (int)(COMMENT_COLUMN - MIN(text.size, COMMENT_COLUMN)), "",
                      path_base_name(profile->files.items[spot->file].path), spot->line);

    struct cell *cells = add_row(listing, annotated, spot, "instruction", buffer_string(&text));

    cells[ADDRESS] = number_cell(spot->address);
    cells[PLACE] = text_cell(table_printf(listing->table, "%4" PRIx64, spot->address));
    buffer_free(&text);
}

/* A caller's address lies inside its call, so an instruction takes all the spots that it covers. */
static void add_instructions(struct listing *listing, const struct annotated *annotated,
                             const instruction_array *instructions)
{
    const struct spot *next = annotated->addresses.items, *end = next + annotated->addresses.count;
    const struct instruction *all = instructions->items;

    for (size_t i = 0, cold_run = 0; i < instructions->count; i++) {
        struct spot sum = {.address = all[i].address};

        while (next < end && next->address < all[i].address)
            add_instruction(listing, annotated, next++, NULL);
        for (; next < end && next->address - all[i].address < all[i].size; next++) {
            amount_add(&sum.own, next->own);
            amount_add(&sum.total, next->total);
            sum.file = next->file;
            sum.line = next->line;
        }
        cold_run = sum.total.samples ? 0 : cold_run + 1;

        bool before_samples =
            next < end &&
            next->address <= all[MIN(i + CONTEXT + 1, instructions->count - 1)].address;

        if (!listing->brief || cold_run <= CONTEXT || before_samples)
            add_instruction(listing, annotated, &sum, &all[i]);
        else if (cold_run == CONTEXT + 1)
            add_gap(listing);
    }
    while (next < end)
        add_instruction(listing, annotated, next++, NULL);
}

void listing_add(struct listing *listing, const struct annotated *annotated)
{
    const struct profile *profile = profile_of(listing);
    const struct profile_function *function = &profile->functions.items[annotated->function];
    instruction_array instructions = {0};

    add_source(listing, annotated);
    if (!listing->report->options->assembly)
        return;
    if (!function->code.size ||
        !disassemble(profile->images.items[function->image].machine, buffer_bytes(&function->code),
                     function->address, &instructions))
        array_push(&listing->without_code, function->name);
    listing->title = table_printf(listing->table, "Instructions of %s", function->name);
    add_instructions(listing, annotated, &instructions);
    instructions_free(&instructions);
}

static void warn_of(struct table *table, const char *problem, const char *const *names,
                    size_t count, const char *advice)
{
    if (count == 1)
        array_push(&table->warnings, string_printf("%s %s. %s", problem, names[0], advice));
    else if (count)
        array_push(&table->warnings, string_printf("%s %s and %s more. %s", problem, names[0],
                                                   format_count(count - 1).text, advice));
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void listing_finish(struct listing *listing)
{
    struct table *table = listing->table;

    for (size_t i = 0; i < profile_of(listing)->files.count; i++) {
        struct source *source = listing->sources[i];

        if (source && source->doubt)
            array_push(&table->warnings,
                       string_printf("%s may not be the source that was compiled: %s. Counts may "
                                     "stand beside the wrong lines.",
                                     source->path, source->doubt));
        if (source)
            source_free(source);
        free(source);
    }
    array_sort(&table->warnings, compare_strings);
    warn_of(table, "Cannot find the source file", listing->missing_files.items,
            listing->missing_files.count,
            "Say where to look with --source-dir DIR or --source-map OLD=NEW.");
    warn_of(table, "There is no line information for", listing->without_lines.items,
            listing->without_lines.count,
            "Build with -g or install debug files, and run " CONV_NAME " again.");
    warn_of(table, "The profile has no x86 or arm64 code for", listing->without_code.items,
            listing->without_code.count,
            "Run " CONV_NAME " where the binary is, or record with --bundle full.");
    array_free(&listing->missing_files);
    array_free(&listing->without_lines);
    array_free(&listing->without_code);
    id_map_free(&listing->functions_by_address);
    free(listing->sources);
}
