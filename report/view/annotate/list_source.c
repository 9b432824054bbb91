#include "format/support/text.h"
#include "report/view/annotate/listing.h"

/* Between two lines that have samples, before some are left out. */
enum {
    MAX_BRIEF_GAP = 12,
    MAX_SOURCE_GAP = 200, /* beyond it, lines belong to other functions */
};

static struct source_file *source_of(struct listing *listing, uint32_t row)
{
    const struct profile_file *file = &listing->profile->files.items[row];
    struct source_file **source = &listing->sources[row];

    if (*source)
        return *source;
    *source = NEW(struct source_file);
    if (row)
        source_file_load(*source, file, listing->report->options);
    if (row && !(*source)->path)
        array_push(&listing->missing_files, file->path);
    return *source;
}

const char *listing_source_line(struct listing *listing, const struct spot *spot)
{
    struct source_file *source = source_of(listing, spot->file);

    if (spot->line && spot->line <= source->lines.count)
        return source->lines.items[spot->line - 1];
    if (spot->line && source->path && !source->doubt)
        source->doubt = "it is too short";
    return NULL;
}

static void add_line(struct listing *listing, const struct annotated *annotated,
                     const struct spot *spot)
{
    listing_add_row(listing, annotated, spot, LISTING_SOURCE, listing_source_line(listing, spot));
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
    return line + 1 + LISTING_CONTEXT;
}

/* The spots from `first` to before `end` are of one function in one file. */
static void add_lines(struct listing *listing, const struct annotated *annotated,
                      const struct spot *first, const struct spot *end, uint64_t max_gap)
{
    const struct profile_function *function = &listing->profile->functions.items[first->function];
    const struct profile_file *files = listing->profile->files.items;
    struct source_file *source = source_of(listing, first->file);
    bool declared_here = same_string(files[function->file].path, files[first->file].path);
    uint64_t next = declared_here ? function->line : 0;

    for (const struct spot *spot = first; spot < end; spot++) {
        uint64_t context_start = spot->line - MIN(spot->line, LISTING_CONTEXT);

        if (spot->line && (!next || next > spot->line))
            next = context_start;
        if (source->path && spot->line > next + max_gap) {
            add_cold_lines(listing, annotated, spot, next, next + LISTING_CONTEXT);
            listing_add_gap(listing);
            next = context_start;
        }
        add_cold_lines(listing, annotated, spot, next, spot->line);
        add_line(listing, annotated, spot);
        next = spot->line ? (uint64_t)spot->line + 1 : next;
    }
    if (end[-1].line)
        add_cold_lines(listing, annotated, first, next,
                       end_of_function(&source->lines, end[-1].line, MAX_BRIEF_GAP));
}

/* The spots of one function in one file. */
struct section {
    const struct spot *first, *end;
    bool inlined;
    struct amount own;
};

static int compare_sections(const void *first, const void *second)
{
    const struct section *a = first, *b = second;

    if (a->inlined != b->inlined)
        return COMPARE(a->inlined, b->inlined);
    return a->own.weight != b->own.weight ? COMPARE(b->own.weight, a->own.weight)
                                          : COMPARE(a->first, b->first);
}

static const char *path_for_title(struct listing *listing, uint32_t file)
{
    const char *path = source_of(listing, file)->path ?: listing->profile->files.items[file].path;

    return *path ? path : "no line information";
}

void listing_title_function(struct listing *listing, const struct annotated *annotated,
                            uint32_t file)
{
    const struct selection *selection = listing->report->selection;
    const struct profile *profile = &selection->profile;

    listing->title = table_printf(
        listing->table, "%s in %s: %.2f%%, %.2f%% with callees (%s)",
        listing_function_name(listing, annotated->function),
        profile->images.items[profile->functions.items[annotated->function].image].name,
        selection_percent(selection, annotated->whole.own),
        selection_percent(selection, annotated->whole.total), path_for_title(listing, file));
}

static void add_section(struct listing *listing, const struct annotated *annotated,
                        const struct section *section)
{
    const struct spot *first = section->first;

    if (section->inlined)
        listing->title = table_printf(listing->table, "Inlined there: %s (%s)",
                                      listing_function_name(listing, first->function),
                                      path_for_title(listing, first->file));
    else
        listing_title_function(listing, annotated, first->file);
    add_lines(listing, annotated, first, section->end,
              section->inlined || listing->brief ? MAX_BRIEF_GAP : MAX_SOURCE_GAP);
}

void listing_add_source(struct listing *listing, const struct annotated *annotated)
{
    uint32_t symbol = listing->report->selection->symbols.items[annotated->function];
    ARRAY(struct section) sections = {0};
    struct section *section = NULL;
    bool has_lines = false;

    array_each (spot, &annotated->lines) {
        if (!section || spot->function != spot[-1].function || spot->file != spot[-1].file) {
            section = array_add(&sections);
            *section = (struct section){spot, .inlined = spot->function != symbol};
        }
        section->end = spot + 1;
        amount_add(&section->own, spot->own);
        has_lines |= spot->file > 0;
    }
    array_sort(&sections, compare_sections);
    array_each (sorted, &sections)
        if (!sorted->inlined || sorted->own.samples)
            add_section(listing, annotated, sorted);
    if (!has_lines)
        array_push(&listing->without_lines, symbol);
    array_free(&sections);
}
