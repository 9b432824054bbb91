/* What changed between two selections, and whether it is more than noise. */
#pragma once

#include "report/aggregate/groups.h"

struct change {
    struct amount before, after;
    double share_points;   /* the change in percent of the total */
    double growth_percent; /* of the weight; INFINITY if there was none before */
    bool beyond_noise, has_verdict;
};

/* Names point into either selection. */
struct function_change {
    const char *image, *symbol;
    uint32_t group;       /* as diff_groups() numbers it */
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
    bool has_verdicts; /* false if a side is empty, or of a command that failed */
    /* Matched by image name and symbol. In the order of change_compare(). */
    ARRAY(struct function_change) functions;
    double critical_score; /* how many standard deviations are beyond noise */
};

/* Fails if the two count different things. `diff` needs diff_free() either way. */
bool diff_compare(const struct selection *before, const struct selection *after,
                  struct diff_options options, struct diff *diff, struct error *err);
void diff_free(struct diff *diff);

/* One group for each function of either side, for groups_free(). */
struct groups diff_groups(const struct diff *diff);

/* Judges any other pair, such as a node of a tree, by the same standard. */
struct change diff_change(const struct diff *diff, struct amount before, struct amount after);

/* The score at which a table of `rows` unchanged rows is unlikely to have one beyond noise. */
double diff_critical_score(size_t rows);

/* By how much the weight grew, once the base is scaled as the diff asks. */
double diff_weight_change(const struct diff *diff, const struct change *change);

bool change_is_growth(const struct change *change);
/* "grew", "shrank", "noise" or "none". */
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
