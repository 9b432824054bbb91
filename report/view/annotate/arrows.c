#include "report/view/annotate/arrows.h"

/* Nobody follows a line for longer. It also bounds the time to find a lane. */
enum { MAX_SPAN = 200 };

enum { GOES_UP = 1, GOES_DOWN = 2, TURNS_RIGHT = 4 };
enum head { HEAD_NONE, HEAD_LEAVES, HEAD_ARRIVES, HEAD_FAR_UP, HEAD_FAR_DOWN };

struct arrow_row {
    uint8_t lanes[ARROW_LANES]; /* the first is next to the text */
    uint8_t head;
};

struct jump {
    size_t from, to;
};

/* All the near jumps to one target share a line. */
struct bundle {
    const struct jump *first, *end;
    size_t top, bottom;
};

size_t jump_target(const instruction_array *instructions, const struct instruction *jump)
{
    size_t count = instructions->count;
    size_t index = first_index_where(i, count, instructions->items[i].address >= jump->target);

    return jump->jumps && index < count && instructions->items[index].address == jump->target
               ? index
               : count;
}

static int compare_targets(const void *left, const void *right)
{
    return COMPARE(((const struct jump *)left)->to, ((const struct jump *)right)->to);
}

static bool is_loop(const struct bundle *bundle)
{
    return bundle->bottom > bundle->first->to;
}

static int compare_shortest_first(const void *left, const void *right)
{
    const struct bundle *a = left, *b = right;

    return COMPARE(a->bottom - a->top, b->bottom - b->top) ?: COMPARE(a->top, b->top)
                                                           ?: COMPARE(a->first, b->first);
}

static bool lane_is_free(const struct arrows *arrows, size_t lane, const struct bundle *bundle)
{
    for (size_t row = bundle->top; row <= bundle->bottom; row++)
        if (arrows->rows[row].lanes[lane])
            return false;
    return true;
}

static void draw_bundle(struct arrows *arrows, const struct bundle *bundle)
{
    /* Loops are where the time goes, so the outermost lane is theirs alone. */
    size_t lane = 0, lane_count = ARROW_LANES - !is_loop(bundle);

    while (lane < lane_count && !lane_is_free(arrows, lane, bundle))
        lane++;
    if (lane == lane_count)
        return;
    arrows->lanes = MAX(arrows->lanes, lane + 1);
    for (size_t row = bundle->top; row <= bundle->bottom; row++)
        arrows->rows[row].lanes[lane] =
            (uint8_t)((row > bundle->top ? GOES_UP : 0) | (row < bundle->bottom ? GOES_DOWN : 0));
    for (const struct jump *jump = bundle->first; jump < bundle->end; jump++) {
        struct arrow_row *from = &arrows->rows[jump->from];

        from->lanes[lane] |= TURNS_RIGHT;
        from->head = from->head == HEAD_ARRIVES ? HEAD_ARRIVES : HEAD_LEAVES;
    }
    arrows->rows[bundle->first->to].lanes[lane] |= TURNS_RIGHT;
    arrows->rows[bundle->first->to].head = HEAD_ARRIVES;
}

void arrows_init(struct arrows *arrows, const instruction_array *instructions, bool unicode)
{
    ARRAY(struct jump) jumps = {0};
    ARRAY(struct bundle) bundles = {0};

    *arrows = (struct arrows){memory_zeroed(instructions->count + 1, sizeof *arrows->rows),
                              .unicode = unicode};
    for (size_t from = 0; from < instructions->count; from++) {
        size_t to = jump_target(instructions, &instructions->items[from]);

        if (to == instructions->count)
            continue;
        arrows->rows[from].head = to > from ? HEAD_FAR_DOWN : HEAD_FAR_UP;
        if (to != from && MAX(from, to) - MIN(from, to) <= MAX_SPAN)
            array_push(&jumps, (struct jump){from, to});
    }
    array_sort(&jumps, compare_targets);
    array_each (jump, &jumps) {
        if (!bundles.count || jump->to != jump[-1].to)
            array_push(&bundles, (struct bundle){jump, jump, jump->to, jump->to});

        struct bundle *bundle = array_last(&bundles);

        *bundle = (struct bundle){bundle->first, jump + 1, MIN(bundle->top, jump->from),
                                  MAX(bundle->bottom, jump->from)};
    }
    array_sort(&bundles, compare_shortest_first);
    array_each (bundle, &bundles)
        draw_bundle(arrows, bundle);
    array_free(&bundles);
    array_free(&jumps);
}

void arrows_free(struct arrows *arrows)
{
    free(arrows->rows);
}

static const char *const lane_drawings[2][(GOES_UP | GOES_DOWN | TURNS_RIGHT) + 1] = {
    {" ", "|", "|", "|", "-", "`", ",", "+"},
    {" ", "\u2502", "\u2502", "\u2502", "\u2500", "\u2514", "\u250c", "\u251c"},
};

void arrows_put(const struct arrows *arrows, size_t instruction, struct buffer *out)
{
    static const char *const heads[2][HEAD_FAR_DOWN + 1] = {
        {" ", "-", ">", "^", "v"},
        {" ", "\u2500", "\u2192", "\u2191", "\u2193"},
    };
    const struct arrow_row *row = &arrows->rows[instruction];
    unsigned crossing = 0;

    for (size_t lane = arrows->lanes; lane-- > 0;) {
        buffer_put_string(out, lane_drawings[arrows->unicode][row->lanes[lane] ?: crossing]);
        crossing |= row->lanes[lane] & TURNS_RIGHT;
    }
    buffer_printf(out, "%s ", heads[arrows->unicode][row->head]);
}

void arrows_put_above(const struct arrows *arrows, size_t instruction, struct buffer *out)
{
    for (size_t lane = arrows->lanes; lane-- > 0;)
        buffer_put_string(
            out, lane_drawings[arrows->unicode][arrows->rows[instruction].lanes[lane] & GOES_UP]);
    buffer_put_string(out, "  ");
}
