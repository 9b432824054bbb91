#include "report/writer/table/guides.h"

enum { LEVEL_WIDTH = 2, ARROW_WIDTH = 5 };

struct branch {
    uint32_t level; /* how many of its ancestors, and itself, have siblings */
    bool has_earlier_sibling, has_later_sibling;
};

static bool has_sibling(const struct branch *branch)
{
    return branch->has_earlier_sibling || branch->has_later_sibling;
}

void guides_init(struct guides *guides, const struct table *table, const struct terminal *terminal)
{
    ARRAY(size_t) path = {0};

    *guides = (struct guides){.table = table, .terminal = terminal};
    if (table->shape != TABLE_TREE || !terminal->width)
        return;
    guides->branches = memory_zeroed(table->rows.count, sizeof *guides->branches);
    for (size_t row = 0; row < table->rows.count; row++) {
        size_t depth = table->rows.items[row].depth;

        if (depth < path.count) {
            guides->branches[path.items[depth]].has_later_sibling = true;
            guides->branches[row].has_earlier_sibling = true;
            path.count = depth;
        }
        array_push(&path, row);
    }
    for (size_t row = 0; row < table->rows.count; row++) {
        path.count = table->rows.items[row].depth;
        guides->branches[row].level =
            (path.count ? guides->branches[*array_last(&path)].level : 0) +
            has_sibling(&guides->branches[row]);
        array_push(&path, row);
    }
    array_free(&path);
}

void guides_free(struct guides *guides)
{
    free(guides->branches);
    array_free(&guides->open);
}

size_t guides_width(const struct guides *guides, size_t row)
{
    if (guides->table->rows.items[row].role != ROW_MAIN)
        return ARROW_WIDTH;
    return LEVEL_WIDTH * (size_t)(guides->branches ? guides->branches[row].level
                                                   : guides->table->rows.items[row].depth);
}

static void put_branches(struct guides *guides, const struct branch *branch, size_t shown_levels,
                         struct buffer *out)
{
    enum { NOTHING, TRUNK, LAST_FORK, FORK, HIDDEN };
    static const char *const drawings[2][5] = {
        {"  ", "| ", "`-", "|-", ".."},
        {"  ", "\u2502 ", "\u2514 ", "\u251c ", "\u2026 "},
    };
    size_t first = branch->level - shown_levels;

    guides->open.count = branch->level - has_sibling(branch);
    if (has_sibling(branch))
        array_push(&guides->open, branch->has_later_sibling);
    for (size_t level = first; level < branch->level; level++) {
        bool forks = level + 1 == branch->level && has_sibling(branch);
        size_t drawing = (forks ? LAST_FORK : NOTHING) + guides->open.items[level];

        buffer_put_string(
            out, drawings[guides->terminal->unicode][first && level == first ? HIDDEN : drawing]);
    }
}

size_t guides_put(struct guides *guides, size_t row, size_t max_width, struct buffer *out)
{
    enum row_role role = guides->table->rows.items[row].role;
    size_t width = guides_width(guides, row);
    struct buffer guide = {0};

    if (role != ROW_MAIN) {
        buffer_put_string(&guide, role == ROW_CALLER ? "  <- " : "  -> ");
    } else if (guides->branches) {
        width = MIN(width, max_width / LEVEL_WIDTH * LEVEL_WIDTH);
        put_branches(guides, &guides->branches[row], width / LEVEL_WIDTH, &guide);
    } else {
        put_spaces(out, width);
        return width;
    }
    put_styled(out, guides->terminal, STYLE_FAINT, buffer_string(&guide));
    buffer_free(&guide);
    return width;
}
