/* A store as the source of one side of a report. */
#pragma once

#include "report/command/history_side.h"

/* Refuses, with the reason, what sums cannot answer. It asks no server. */
bool history_store_check(const struct settings *settings, struct error *err);

/* Widens the side's window to whole minutes, which is all that a store knows of time. */
bool history_store_round_window(struct history_side *side, const struct console *console,
                                struct error *err);

/*
 * Asks for what the view needs, makes that the only one of the zeroed `sources`, and selects from
 * it. The selection's filter lacks the criteria that the server has applied.
 */
struct selection *history_store_select(struct history_side *side, const struct settings *settings,
                                       unsigned keys, struct sources *sources, struct error *err);
