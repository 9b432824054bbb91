/* The views that are about time and hosts. Like all, they take any source. */
#pragma once

#include "report/view/view.h"

extern const struct view timeline_view, outliers_view, cores_view;
