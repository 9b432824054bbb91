/* The tapes in a folder that rec rotates into. */
#pragma once

#include "format/support/array.h"

/* Starts zeroed. The caller frees `paths`, which are sorted. */
struct tape_listing {
    string_array paths;
    bool has_dated_tapes, has_profiles, has_default_tape;
};

/*
 * Goes by names alone. With `deep`, a folder that has no recording of its own stands for the dated
 * tapes in the folders just below it, as where each host's are copied to a folder of its own.
 */
bool tape_folder_list(const char *folder, bool deep, struct tape_listing *listing,
                      struct error *err);
