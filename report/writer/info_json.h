/* The "info" object of JSON output. doc/reports.md lists its keys. */
#pragma once

#include <jansson.h>

#include "report/aggregate/health/health.h"

/* With `recordings`, it describes each of them too. */
json_t *info_json(const struct selection *selection, const struct health *health, bool recordings)
    NEVER_NULL;
json_t *warning_json(const struct warning *warning) NEVER_NULL;
