/* Other tools' formats. Each is one file here and one row below; doc/exports.md describes them. */
#pragma once

#include "report/view/view.h"

extern const struct view folded_view, pprof_view, speedscope_view, firefox_view, callgrind_view,
    samples_view;

/* Ends with NULL. */
extern const struct view *const export_views[];
