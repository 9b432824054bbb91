/* The flame graph, with its root at the top. */
#include <math.h>

#include "format/support/text.h"
#include "report/terminal/pane.h"
#include "report/terminal/screen.h"
#include "report/view/shorten.h"

struct flame_state {
    struct node_tree *tree;
    flame_box_array boxes; /* the zoomed one first */
    uint32_t cursor;
    size_t height;
    path_array matches;
    char *matches_text;
};

static void free_state(void *field)
{
    struct flame_state *state = field;

    node_tree_free(state->tree);
    array_free(&state->boxes);
    paths_free(&state->matches);
    free(state->matches_text);
    free(state);
}

static const struct tree_node *node_at(const struct flame_state *state, uint32_t node)
{
    return &state->tree->nodes.items[node];
}

static const struct flame_box *box_of(const struct flame_state *state, uint32_t node)
{
    array_each (box, &state->boxes)
        if (box->node == node)
            return box;
    return NULL;
}

/* The last node on the path that this tree has. */
static uint32_t follow(struct flame_state *state, const u64_array *path)
{
    uint32_t node = 0, child;

    for (size_t i = 0;
         i < path->count && (child = node_tree_child(state->tree, node, path->items[i])); i++)
        node = child;
    return node;
}

/* Zooms in further if the cursor's box would be too thin to be seen. */
static void lay_out(struct pane *pane)
{
    struct flame_state *state = pane->state;
    size_t depth = node_at(state, state->cursor)->depth;

    for (size_t zoom = MIN(pane->bookmark->zoom_depth, depth);; zoom++) {
        uint32_t top = state->cursor;

        while (node_at(state, top)->depth > zoom)
            top = node_at(state, top)->parent;
        state->boxes.count = 0;
        flame_lay_out(state->tree, top, 1.0 / (double)pane->options.terminal.width, &state->boxes);
        if (box_of(state, state->cursor))
            break;
    }
}

static size_t zoom_depth(const struct flame_state *state)
{
    return node_at(state, state->boxes.items[0].node)->depth;
}

static bool go_to(struct pane *pane, uint32_t node, size_t zoom)
{
    struct flame_state *state = pane->state;
    u64_array *path = &pane->bookmark->path;

    state->cursor = node;
    array_extend(path, node_at(state, node)->depth);
    path->count = node_at(state, node)->depth;
    for (; node; node = node_at(state, node)->parent)
        path->items[node_at(state, node)->depth - 1] = node_at(state, node)->id;
    pane->bookmark->zoom_depth = zoom;
    pane->bookmark->version++;
    lay_out(pane);
    pane->bookmark->zoom_depth = zoom_depth(state);
    return true;
}

static bool fill(struct pane *pane, const struct place *place UNUSED, struct error *err UNUSED)
{
    struct flame_state *state = pane->state;

    if (!state) {
        state = pane->state = NEW(struct flame_state);
        state->tree = node_tree_new(&pane->report, &pane->table, NODES_BY_NAME);
    }
    state->cursor = follow(state, &pane->bookmark->path);
    lay_out(pane);
    return true;
}

/* `node` itself if it has no box below it. */
static uint32_t widest_child(const struct flame_state *state, uint32_t node)
{
    const struct flame_box *widest = NULL;

    array_each (box, &state->boxes)
        if (box->node && node_at(state, box->node)->parent == node &&
            (!widest || box->right - box->left > widest->right - widest->left))
            widest = box;
    return widest ? widest->node : node;
}

static uint32_t move_down(const struct flame_state *state, size_t levels)
{
    uint32_t node = state->cursor;

    for (uint32_t child; levels && (child = widest_child(state, node)) != node; levels--)
        node = child;
    return node;
}

static uint32_t move_up(const struct flame_state *state, size_t levels)
{
    uint32_t node = state->cursor;

    for (; levels && node; levels--)
        node = node_at(state, node)->parent;
    return node;
}

static uint32_t move_aside(const struct flame_state *state, int step)
{
    size_t index = (size_t)(box_of(state, state->cursor) - state->boxes.items + step);
    uint32_t node = index < state->boxes.count ? state->boxes.items[index].node : state->cursor;

    return node_at(state, node)->depth == node_at(state, state->cursor)->depth ? node
                                                                               : state->cursor;
}

/* As far out as the cursor's box can be seen from. Where that is no further, the cursor goes up. */
static bool zoom_out(struct pane *pane)
{
    const struct flame_state *state = pane->state;
    uint32_t above = node_at(state, state->boxes.items[0].node)->parent;

    go_to(pane, state->cursor, 0);
    return zoom_depth(state) <= node_at(state, above)->depth || go_to(pane, above, 0);
}

static bool press(struct pane *pane, int key)
{
    const struct flame_state *state = pane->state;
    size_t zoom = zoom_depth(state);

    switch (key) {
    case 'j':
    case PRESSED_DOWN:
        return go_to(pane, move_down(state, 1), zoom);
    case 'k':
    case PRESSED_UP:
        return go_to(pane, move_up(state, 1), zoom);
    case ' ':
    case 'f':
    case PRESSED_PAGE_DOWN:
        return go_to(pane, move_down(state, state->height), zoom);
    case 'b':
    case PRESSED_PAGE_UP:
        return go_to(pane, move_up(state, state->height), zoom);
    case 'G':
    case PRESSED_END:
        return go_to(pane, move_down(state, SIZE_MAX), zoom);
    case 'g':
    case PRESSED_HOME:
        return go_to(pane, 0, 0);
    case PRESSED_LEFT:
    case PRESSED_RIGHT:
        return go_to(pane, move_aside(state, key == PRESSED_LEFT ? -1 : 1), zoom);
    case PRESSED_ENTER:
        return go_to(pane, state->cursor, SIZE_MAX);
    case PRESSED_ESCAPE:
    case PRESSED_BACKSPACE:
    case 'u':
        return zoom && zoom_out(pane);
    default:
        return false;
    }
}

static bool find(struct pane *pane, const struct search *search, int step)
{
    struct flame_state *state = pane->state;

    if (!state->matches_text || !same_string(state->matches_text, search->text)) {
        paths_free(&state->matches);
        free(state->matches_text);
        state->matches_text = string_copy(search->text);
        search_paths(search, state->tree, &state->matches);
    }

    size_t count = state->matches.count, match = 0;

    if (!count)
        return false;
    for (size_t i = 0; step && i < count; i++)
        if (*array_last(&state->matches.items[i]) == node_at(state, state->cursor)->id)
            match = (i + (step < 0 ? count - 1 : 1)) % count;
    return go_to(pane, follow(state, &state->matches.items[match]), 0);
}

static void draw_box(struct pane *pane, size_t y, struct flame_box box, const struct search *search)
{
    static const char *const edges[HUE_END] = {"|", "|", "|", "|", "+", "-"};
    const struct flame_state *state = pane->state;
    const struct terminal *terminal = &pane->options.terminal;
    const char *name = node_tree_symbol(state->tree, box.node);
    size_t left = (size_t)lround(box.left * (double)terminal->width);
    size_t width = MAX((size_t)lround(box.right * (double)terminal->width) - left, 1);
    bool matches = box.node && search_matches(search, name);
    struct look look = {.reversed = box.node == state->cursor,
                        .is_box = true,
                        .hue = flame_hue_of(state->tree, box.node),
                        .shade = (unsigned)(node_at(state, box.node)->id >> 32)};
    struct buffer label = {0};

    if (matches) {
        look.style = STYLE_BOLD;
        look.underlined = true;
        look.hue = pane->report.diff ? look.hue : HUE_GREW;
    }
    if (width > 3)
        flame_set_label(&label, state->tree, box.node, width - 1, terminal);
    /* Without a colour, nothing else shows where it ends. */
    for (size_t used = display_width(buffer_string(&label)); !terminal->colour && used + 1 < width;
         used++)
        buffer_put_u8(&label, '.');
    screen_put(y, left, 1,
               !terminal->colour   ? edges[look.hue]
               : terminal->unicode ? "\u258f"
                                   : "|",
               look);
    screen_put(y, left + 1, width - 1, buffer_string(&label), look);
    buffer_free(&label);
}

static void draw_figures(struct pane *pane, size_t y)
{
    const struct flame_state *state = pane->state;
    const struct terminal *terminal = &pane->options.terminal;
    struct buffer name = {0}, figures = {0};

    flame_put_figures(&figures, state->tree, state->cursor);
    buffer_put_string(&figures, "  ");

    size_t x =
        screen_put(y, 0, terminal->width, buffer_string(&figures), (struct look){STYLE_BOLD});

    text_put_printable(&name, node_tree_symbol(state->tree, state->cursor));
    shorten(&name, CELL_SYMBOL, terminal->width - x, terminal);
    buffer_put_string(&name, state->cursor ? " in " : "");
    text_put_printable(&name, node_tree_image(state->tree, state->cursor));
    screen_put(y, x, terminal->width, buffer_string(&name), (struct look){0});
    buffer_free(&name);
    buffer_free(&figures);
}

static void draw(struct pane *pane, size_t y, size_t height, const struct search *search)
{
    struct flame_state *state = pane->state;
    size_t depth = node_at(state, state->cursor)->depth;
    size_t deepest = node_at(state, array_last(&state->boxes)->node)->depth;

    if (height > 1) {
        draw_figures(pane, y++);
        height--;
    }
    state->height = height;

    /* What the cursor's box calls matters more than the chain that led to it. */
    size_t last = MIN(deepest, depth + height * 2 / 3), top = last + 1 - MIN(last + 1, height);

    array_each (box, &state->boxes)
        if (node_at(state, box->node)->depth - top < height)
            draw_box(pane, y + node_at(state, box->node)->depth - top, *box, search);
    for (uint32_t node = state->boxes.items[0].node; node;) {
        node = node_at(state, node)->parent;
        if (node_at(state, node)->depth - top < height)
            draw_box(pane, y + node_at(state, node)->depth - top, (struct flame_box){node, 0, 1},
                     search);
    }
}

static void find_subject(struct pane *pane, struct row_subject *subject)
{
    const struct flame_state *state = pane->state;

    if (state->cursor) {
        subject->symbol = node_tree_symbol(state->tree, state->cursor);
        subject->image = node_tree_image(state->tree, state->cursor);
    }
}

const struct pane_type flame_pane = {
    fill, free_state, press, find, draw, find_subject, "Enter zoom  Esc out  a source  / search"};
