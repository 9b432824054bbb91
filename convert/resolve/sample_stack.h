/* A sample's whole stack, kernel and user, as a node of a tree. One builder for each thread. */
#pragma once

#include "convert/input/batch.h"
#include "convert/resolve/sites.h"

struct stack_builder;

struct built_stack {
    uint32_t node;
    enum stack_cut cut;
};

/* The arguments outlive the builder. */
struct stack_builder *stack_builder_new(const struct modules *modules, struct unwind_tables *tables,
                                        struct location_tree *tree);
void stack_builder_free(struct stack_builder *builder);

/* `has_user_side` is false for kernel threads, whose stacks are whole without one. */
struct built_stack stack_builder_build(struct stack_builder *builder, const struct moment *moment,
                                       const struct batch_item *item, bool has_user_side);

/* Whether the sample shows that its task has ever run in user mode. */
bool sample_has_user_state(const struct batch_item *item);
