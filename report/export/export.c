#include "report/export/export.h"

const struct view *const export_views[] = {
    &folded_view,  &pprof_view, &speedscope_view, &firefox_view, &callgrind_view,
    &samples_view, NULL,
};
