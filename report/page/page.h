/* --html: one file that holds the page's code and the selection's samples. See doc/page.md. */
#pragma once

#include "report/view/view.h"

extern const struct view page_view;
