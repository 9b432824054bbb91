/*
 * The lines and instructions in the page. Only the functions that matter have them, since each
 * address that is told apart makes the page's stacks more.
 */
#pragma once

#include <jansson.h>

#include "report/view/view.h"

/* Where in its function a frame is. All are 0 in a function that does not matter. */
struct code_place {
    uint32_t file, line;
    uint32_t body, offset; /* only for a frame that was not inlined */
};

struct page_code;

/* Chooses the functions. Source files are read only if the page is to hold their text. */
struct page_code *page_code_new(const struct report *report) NEVER_NULL;
void page_code_free(struct page_code *code);

/* Notes that the page has this row of the profile's frames, as its function `number`. */
struct code_place page_code_place(struct page_code *code, uint32_t row, uint32_t number);

/*
 * Adds a `Code` of model/listing.js to `event`. `numbers` has 1 + the page's number for each
 * function of the profile, or 0: no other is named.
 */
void page_code_put(struct page_code *code, const uint32_t *numbers, json_t *event);
