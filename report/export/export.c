#include "report/export/export.h"

const struct view *const export_views[] = {
    &folded_view,
    NULL,
};
