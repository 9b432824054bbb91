/* A pane that is made on a thread of its own, before the user asks for it. */
#pragma once

#include "report/terminal/pane.h"

struct early_pane;

/* Panes only read a report, so others may do so meanwhile. */
struct early_pane *early_pane_start(struct pane *pane, const struct place *place,
                                    struct terminal terminal);
/* Waits until the pane may be used, and frees `early`, which may be NULL. */
void early_pane_finish(struct early_pane *early);
