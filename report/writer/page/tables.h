/* One event's samples as the page reads them: names as JSON, and numbers packed. */
#pragma once

#include <jansson.h>

#include "report/view/view.h"

/* `report` has the event's selection, and may have a diff. NULL on failure. */
json_t *page_tables(const struct report *report, struct error *err);
