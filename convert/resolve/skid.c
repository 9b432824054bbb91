#include "convert/resolve/skid.h"

/* How many calls deep a thread can get between an event and its interrupt. */
enum { MAX_CALLS_IN_SKID = 3 };

static bool in_one_function(const struct sites *sites, struct unwind_tables *tables,
                            const struct location *a, const struct location *b)
{
    struct image *image = sites->modules->rows.items[a->module].image;
    struct image_symbol function;

    if (a->module != b->module || a->code || b->code)
        return a->code && a->code == b->code;
    return image &&
           (image_symbol_at(image, a->address, &function) ||
            unwind_tables_range(tables, image, a->address, &function.start, &function.size)) &&
           b->address - function.start < function.size;
}

void skid_undo(const struct sites *sites, struct unwind_tables *tables, uint32_t event_location,
               struct unwound *stack)
{
    const struct location *rows = sites->tree->locations.items;
    uint32_t *frames = stack->locations.items;

    if (frames[0] == event_location || stack->leaf_is_replaced)
        return;
    for (size_t calls = 0; calls < MIN(stack->locations.count, MAX_CALLS_IN_SKID + 1); calls++) {
        if (in_one_function(sites, tables, &rows[event_location], &rows[frames[calls]])) {
            stack->locations.count -= calls;
            stack->stack_pointers.count = calls ? 0 : stack->stack_pointers.count;
            memmove(frames, frames + calls, stack->locations.count * sizeof *frames);
            frames[0] = event_location;
            return;
        }
    }
    frames[0] = event_location;
    stack->locations.count = 1;
    stack->cut = CUT_SKID;
}
