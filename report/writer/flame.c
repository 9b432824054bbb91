#include "report/writer/flame.h"

#include <math.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/view/shorten.h"

/* In fewer columns, a name's start says more than both of its ends. */
enum { NARROW_LABEL = 14 };

static double size_of(const struct node_tree *tree, uint32_t node)
{
    struct amount amount = tree->nodes.items[node].entry.total->amount;

    return (double)(tree->whole.amount.weight ? amount.weight : amount.samples);
}

void flame_lay_out(struct node_tree *tree, uint32_t top, double least_width, flame_box_array *boxes)
{
    double whole = size_of(tree, top);
    size_t next = boxes->count;

    array_push(boxes, (struct flame_box){top, 0, 1});
    for (; whole > 0 && next < boxes->count; next++) {
        struct tree_node node = node_tree_open(tree, boxes->items[next].node);
        double left = boxes->items[next].left;

        for (uint32_t i = 0; i < node.child_count; i++) {
            double width = size_of(tree, node.first_child + i) / whole;

            if (width >= least_width)
                array_push(boxes, (struct flame_box){node.first_child + i, left, left + width});
            left += width;
        }
    }
}

enum flame_hue flame_hue_of(const struct node_tree *tree, uint32_t node)
{
    const struct change *change = &tree->nodes.items[node].entry.change;

    if (tree->layout.report->diff && !change->beyond_noise)
        return HUE_NEUTRAL;
    if (tree->layout.report->diff)
        return change_is_growth(change) ? HUE_GREW : HUE_SHRANK;
    switch (node_tree_image_kind(tree, node)) {
    case IMAGE_KERNEL:
        return HUE_KERNEL;
    case IMAGE_JIT:
        return HUE_JIT;
    case IMAGE_UNKNOWN:
    case IMAGE_MARKER:
        return HUE_NEUTRAL;
    default:
        return HUE_NATIVE;
    }
}

void flame_put_figures(struct buffer *out, const struct node_tree *tree, uint32_t node)
{
    const struct report *report = tree->layout.report;
    const struct entry *entry = &tree->nodes.items[node].entry;
    struct amount amount = entry->total->amount;

    if (report->selection->event->off_cpu)
        buffer_put_string(out, format_duration(amount.weight).text);
    else
        buffer_printf(out, "%s sample%s", format_count(amount.samples).text,
                      plural(amount.samples));
    buffer_printf(out, ", %.2f%%", selection_percent(report->selection, amount));
    if (report->diff && isinf(entry->change.growth_percent))
        buffer_printf(out, ", new, %s", change_verdict(&entry->change));
    else if (report->diff)
        buffer_printf(out, ", %+.1f%%, %s", entry->change.growth_percent,
                      change_verdict(&entry->change));
}

void flame_set_label(struct buffer *label, const struct node_tree *tree, uint32_t node,
                     size_t width, const struct terminal *terminal)
{
    const char *name = node_tree_symbol(tree, node);
    struct amount amount = tree->nodes.items[node].entry.total->amount;

    label->size = 0;
    text_put_printable(label, name);
    shorten(label, width < NARROW_LABEL && !strstr(name, "::") ? CELL_LINE : CELL_SYMBOL, width,
            terminal);
    if (display_width(buffer_string(label)) + strlen(" 100.0%") <= width)
        buffer_printf(label, " %.1f%%", selection_percent(tree->layout.report->selection, amount));
}
