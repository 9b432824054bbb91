/* What changed between two selections, and whether it is more than noise. */
#pragma once

#include "report/select/selection.h"

struct change {
    struct amount before, after;
    double share_points;   /* the change in percent of the total */
    double growth_percent; /* of the weight; INFINITY if there was none before */
    bool beyond_noise;
};

/* Names point into either selection. */
struct function_change {
    const char *image, *symbol;
    struct change change; /* without callees */
};

struct diff_options {
    bool inlines;         /* inlined functions have their own rows */
    bool by_share;        /* judge shares of the total, and not times */
    double noise_percent; /* runs differ by themselves, so a smaller change is noise too */
};

struct diff {
    const struct selection *before, *after;
    struct diff_options options;
    struct name_match *names;
    struct change total;
    /* Matched by image name and symbol. Those beyond noise first, then by the size of the change.
     */
    ARRAY(struct function_change) functions;
    double critical_score; /* how many standard deviations are beyond noise */
};

/* Fails if the two count different things. `diff` needs diff_free() either way. */
bool diff_compare(const struct selection *before, const struct selection *after,
                  struct diff_options options, struct diff *diff, struct error *err);
void diff_free(struct diff *diff);

/* Judges any other pair, such as a node of a tree, by the same standard. */
struct change diff_change(const struct diff *diff, struct amount before, struct amount after);

/* The score at which a table of `rows` unchanged rows is unlikely to have one beyond noise. */
double diff_critical_score(size_t rows);

bool change_is_growth(const struct change *change);
/* "grew", "shrank" or "noise". */
const char *change_verdict(const struct change *change);

/* For qsort: those beyond noise first, then the larger change. */
int change_compare(const struct diff *diff, const struct change *a, const struct change *b);

/*
 * The name under which an image of `diff->before` is matched. It is its own, unless the program or
 * a library was renamed between the builds (server-old and server-new, libz.so.1.2 and .1.3).
 */
const char *diff_base_image_name(const struct diff *diff, uint32_t image);

/*
 * The name under which a function of either selection is matched: without what differs from build
 * to build, such as ".isra.0" or the offset of unnamed code. It lasts as long as the diff.
 */
const char *diff_symbol_name(const struct diff *diff, const struct selection *selection,
                             uint32_t function);
