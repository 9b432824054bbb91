/* The functions to annotate, and the samples at each of their lines and addresses. */
#pragma once

#include "report/view/view.h"

/* One line of source, or one address. */
struct spot {
    uint32_t function; /* the annotated one, or one that is inlined in it; a symbol's row */
    uint32_t file, line;
    uint64_t address;
    struct amount own;
    struct amount total; /* with what is inlined or called there */
    size_t last_bucket;  /* that `total` has, so that recursion counts once */
};

typedef ARRAY(struct spot) spot_array;

struct annotated {
    uint32_t function;    /* a symbol's row; with --assembly, one of its functions */
    struct spot whole;    /* only its amounts are set */
    spot_array lines;     /* by function, file and line */
    spot_array addresses; /* in order; only with --assembly */
};

typedef ARRAY(struct annotated) annotated_array;

/* Those that the options name, or else all that have samples of their own; the heaviest first. */
void annotated_find(const struct report *report, annotated_array *functions);
void annotated_free(annotated_array *functions);
