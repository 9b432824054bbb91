/* The boxes of a flame graph, for a picture or a screen. */
#pragma once

#include "report/writer/node_tree.h"

enum flame_hue { HUE_NATIVE, HUE_KERNEL, HUE_JIT, HUE_NEUTRAL, HUE_GREW, HUE_SHRANK, HUE_END };

struct flame_box {
    uint32_t node;
    double left, right; /* from 0 to 1 */
};

typedef ARRAY(struct flame_box) flame_box_array;

/*
 * Appends `top`, at the full width, and all below it that is no thinner than `least_width`. They
 * come level by level, each from the left.
 */
void flame_lay_out(struct node_tree *tree, uint32_t top, double least_width,
                   flame_box_array *boxes);

/* By the kind of code or, in a diff, by the verdict. */
enum flame_hue flame_hue_of(const struct node_tree *tree, uint32_t node);

/* Appends "1,200 samples, 12.00%", or the like for waits and for a diff. */
void flame_put_figures(struct buffer *out, const struct node_tree *tree, uint32_t node);

/* Replaces `label` by the node's name, in at most `width` columns, with its share if that fits. */
void flame_set_label(struct buffer *label, const struct node_tree *tree, uint32_t node,
                     size_t width, const struct terminal *terminal);
