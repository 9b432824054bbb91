/* What the views of single waits and of wakers share: their labels, and the rows of a chain. */
#pragma once

#include "report/aggregate/wake_chain.h"
#include "report/select/wait_stacks.h"
#include "report/view/layout.h"

/* Of one side of a diff. */
struct wait_table {
    struct layout *layout;
    const struct selection *selection;
    struct wait_stacks stacks;
    struct wait_index index; /* empty in a base */
    u32_array frames;
};

/* Fails if the selection is not of waits. `waits` needs wait_table_free() either way. */
bool wait_table_init(struct wait_table *waits, struct layout *layout, enum side side,
                     struct error *err);
void wait_table_free(struct wait_table *waits);

/* Whether idle waits come after all others, given the time of those others. */
bool wait_table_sets_idle_apart(const struct wait_table *waits, uint64_t busy_ns);

/* A thread or stack of 0 gives a cell without a value. */
struct cell wait_thread_cell(const struct wait_table *waits, enum field field, uint32_t thread);
/* The program's own function at the end of the stack. */
struct cell wait_symbol_cell(const struct wait_table *waits, uint32_t stack);
/* Up to the call that waits or wakes, unless --show-kernel asks for all; and the kernel's frames.
 */
struct cell wait_stack_cell(struct wait_table *waits, uint32_t stack);
struct cell wait_kernel_stack_cell(struct wait_table *waits, uint32_t stack);
/* For text, where throttling is a kind of its own. */
struct cell wait_kind_word(const struct wait_facts *facts);

/* The columns in which text shows a wait or a waker. They come last. */
enum { TEXT_KIND, TEXT_TID, TEXT_THREAD, TEXT_PLACE, TEXT_COLUMN_COUNT };

/* The columns that tell where a chain starts. */
enum { CHAIN_COLUMN_COUNT = 5 };

void wait_table_add_chain_columns(struct table *table);
void wait_table_fill_chain(struct wait_table *waits, const struct wake_chain *chain,
                           struct cell *cells);

struct chain_style {
    bool whole_stacks;    /* and not one function */
    bool hides_tids;      /* its threads stand for several of their names */
    size_t length_column; /* that shows how long the later waits were; 0 if none does */
};

/* In text, adds a row for each waker of the chain, and for each wait but the first. */
void wait_table_add_chain_rows(struct wait_table *waits, const struct wake_chain *chain,
                               struct chain_style style);
