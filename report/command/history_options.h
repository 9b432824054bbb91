/* The options that are about time, hosts and the store. */
#pragma once

#include "format/support/options.h"
#include "report/select/filter.h"

struct history_options {
    const char *time, *base_time; /* as typed */
    struct filter base;           /* of --base-host and --base-label */
    const char *store;
    uint64_t timeout_ns;
};

extern const struct option_group history_option_group;

/* For --time. The filter gets the window as far as it is known before any file is read. */
bool history_set_time(struct history_options *options, struct filter *filter, const char *value,
                      struct error *err);

/* Whether the base is another window, or other hosts. */
static inline bool history_has_base(const struct history_options *options)
{
    return options->base_time || options->base.words.count;
}
