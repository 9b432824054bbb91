#include <inttypes.h>

#include "format/support/text.h"
#include "report/view/annotate/disassemble.h"
#include "report/view/annotate/listing.h"

enum { COMMENT_COLUMN = 36 };

static void add_instruction(struct listing *listing, const struct annotated *annotated,
                            const struct spot *spot, const struct instruction *instruction)
{
    const struct profile *profile = listing->profile;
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

    listing_add_row(listing, annotated, spot, LISTING_INSTRUCTION, buffer_string(&text));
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
            next->address <= all[MIN(i + LISTING_CONTEXT + 1, instructions->count - 1)].address;

        if (!listing->brief || cold_run <= LISTING_CONTEXT || before_samples)
            add_instruction(listing, annotated, &sum, &all[i]);
        else if (cold_run == LISTING_CONTEXT + 1)
            listing_add_gap(listing);
    }
    while (next < end)
        add_instruction(listing, annotated, next++, NULL);
}

void listing_add_instructions(struct listing *listing, const struct annotated *annotated)
{
    const struct profile *profile = listing->profile;
    const struct profile_function *function = &profile->functions.items[annotated->function];
    instruction_array instructions = {0};

    if (!function->code.size ||
        !disassemble(profile->images.items[function->image].machine, buffer_bytes(&function->code),
                     function->address, &instructions))
        array_push(&listing->without_code,
                   (uint32_t)(function - listing->profile->functions.items));
    listing->title = table_printf(listing->table, "Instructions of %s",
                                  listing_function_name(listing, annotated->function));
    add_instructions(listing, annotated, &instructions);
    instructions_free(&instructions);
}
