#include <inttypes.h>

#include "format/support/text.h"
#include "report/view/annotate/arrows.h"
#include "report/view/annotate/listing.h"

enum { COMMENT_COLUMN = 36, INSTRUCTION_INDENT = 2 };

/* Goes through one function's instructions in order. */
struct code_walk {
    struct listing *listing;
    const struct annotated *annotated;
    const struct profile_function *function;
    instruction_array instructions;
    struct arrows arrows;
    bool is_text, under_source;
    size_t next_run;    /* in the function's `code_lines` */
    uint64_t run_start; /* its address */
    struct spot above;  /* the line that instructions now stand under */
    bool has_above;
};

/* Samples tell only the lines of their own addresses. */
static void find_line(struct code_walk *walk, struct spot *spot)
{
    const u32_array *runs = &walk->function->code_lines;

    for (; walk->next_run < runs->count; walk->next_run += CODE_RUN_NUMBERS) {
        const uint32_t *run = &runs->items[walk->next_run];

        if (spot->address - walk->run_start < run[CODE_RUN_BYTES]) {
            spot->file = spot->line ? spot->file : run[CODE_RUN_FILE];
            spot->line = spot->line ?: run[CODE_RUN_LINE];
            return;
        }
        walk->run_start += run[CODE_RUN_BYTES];
    }
}

static void add_source_above(struct code_walk *walk, const struct spot *spot, size_t index)
{
    const struct profile_file *files = walk->listing->profile->files.items;
    const char *source = spot->line ? listing_source_line(walk->listing, spot) : "";
    const char *file_name = path_base_name(files[spot->file].path);
    struct buffer text = {0};

    arrows_put_above(&walk->arrows, index, &text);
    if (!source)
        buffer_printf(&text, "%s:%" PRIu32, file_name, spot->line);
    else if (spot->line && !same_string(files[spot->file].path, files[walk->function->file].path))
        buffer_printf(&text, "%s: ", file_name);
    if (source)
        buffer_put_string(&text, source + strspn(source, " "));
    walk->above = (struct spot){.file = spot->file, .line = spot->line};
    walk->has_above = true;
    listing_add_row(walk->listing, walk->annotated, &walk->above, LISTING_SOURCE,
                    buffer_string(&text));
    array_last(&walk->listing->table->rows)->tone = TONE_FAINT;
    buffer_free(&text);
}

/* With `is_decoded` false, the spot lies in no instruction, and stands above that of `index`. */
static void add_instruction(struct code_walk *walk, const struct spot *spot, size_t index,
                            bool is_decoded)
{
    struct listing *listing = walk->listing;
    const struct profile *profile = listing->profile;
    const struct instruction *instruction = is_decoded ? &walk->instructions.items[index] : NULL;
    bool jumps_within =
        instruction && jump_target(&walk->instructions, instruction) < walk->instructions.count;
    uint32_t callee =
        instruction && instruction->target && !jumps_within
            ? id_map_get(&listing->functions_by_address, instruction->target, walk->function->image)
            : 0;
    struct buffer text = {0}, row = {0};

    if (walk->under_source &&
        (!walk->has_above || spot->file != walk->above.file || spot->line != walk->above.line))
        add_source_above(walk, spot, index);
    buffer_put_string(&text, instruction ? instruction->text : "");
    if (callee)
        buffer_printf(&text, " <%s>", profile->functions.items[callee].name);
    if (spot->line && walk->is_text && !walk->under_source)
        buffer_printf(&text, "%*s  // %s:%" PRIu32,
                      (int)(COMMENT_COLUMN - MIN(text.size, COMMENT_COLUMN)), "",
                      path_base_name(profile->files.items[spot->file].path), spot->line);
    if (walk->is_text)
        (is_decoded ? arrows_put : arrows_put_above)(&walk->arrows, index, &row);
    put_spaces(&row, walk->under_source ? INSTRUCTION_INDENT : 0);
    buffer_put_string(&row, buffer_string(&text));
    listing_add_row(listing, walk->annotated, spot, LISTING_INSTRUCTION, buffer_string(&row));
    listing_set_destination(listing, jumps_within ? instruction->target : 0, callee);
    buffer_free(&text);
    buffer_free(&row);
}

/* A caller's address lies inside its call, so an instruction takes all the spots that it covers. */
static void add_instructions(struct code_walk *walk)
{
    const spot_array *spots = &walk->annotated->addresses;
    const struct spot *next = spots->items, *end = spots->count ? next + spots->count : next;
    const struct instruction *all = walk->instructions.items;
    size_t count = walk->instructions.count;

    for (size_t i = 0, cold_run = 0; i < count; i++) {
        struct spot sum = {.address = all[i].address};

        while (next < end && next->address < all[i].address)
            add_instruction(walk, next++, i, false);
        for (; next < end && next->address - all[i].address < all[i].size; next++) {
            amount_add(&sum.own, next->own);
            amount_add(&sum.total, next->total);
            sum.file = next->file;
            sum.line = next->line;
        }
        find_line(walk, &sum);
        cold_run = sum.total.samples ? 0 : cold_run + 1;

        bool before_samples =
            next < end && next->address <= all[MIN(i + LISTING_CONTEXT + 1, count - 1)].address;

        if (!walk->listing->brief || cold_run <= LISTING_CONTEXT || before_samples) {
            add_instruction(walk, &sum, i, true);
        } else if (cold_run == LISTING_CONTEXT + 1) {
            listing_add_gap(walk->listing);
            walk->has_above = false;
        }
    }
    while (next < end)
        add_instruction(walk, next++, count, false);
}

void listing_add_assembly(struct listing *listing, const struct annotated *annotated)
{
    const struct profile *profile = listing->profile;
    const struct view_options *options = listing->report->options;
    const struct profile_function *function = &profile->functions.items[annotated->function];
    struct code_walk walk = {listing, annotated, function,
                             .is_text = options->format == FORMAT_TEXT,
                             .run_start = function->address};

    if (!function->code.size ||
        !disassemble(profile->images.items[function->image].machine, buffer_bytes(&function->code),
                     function->address, &walk.instructions))
        array_push(&listing->without_code, annotated->function);
    arrows_init(&walk.arrows, &walk.instructions, options->terminal.unicode);
    /* Where only the sampled instructions have lines, the others would stand under wrong ones. */
    walk.under_source = walk.is_text && walk.instructions.count && function->code_lines.count;
    if (walk.under_source) {
        listing_title_function(listing, annotated, function->file);
    } else {
        listing_add_source(listing, annotated);
        listing->title = table_printf(listing->table, "Instructions of %s",
                                      listing_function_name(listing, annotated->function));
    }
    add_instructions(&walk);
    arrows_free(&walk.arrows);
    instructions_free(&walk.instructions);
}
