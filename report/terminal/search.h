/* What the user looks for with "/". */
#pragma once

#include "report/writer/node_tree.h"

/* A zeroed search matches nothing. */
struct search {
    char *text;
    struct name_regex *regex; /* NULL if the text has no special characters, or is no pattern */
    bool ignores_case;
};

/*
 * It matches names that hold `text`, in any case unless that has capitals, and those that --focus
 * would take.
 */
void search_set(struct search *search, const char *text);
void search_free(struct search *search);

bool search_matches(const struct search *search, const char *name);
bool search_matches_row(const struct search *search, const struct table *table, size_t row);

/* The ids of nodes, from a root's to that of one which matches. */
typedef ARRAY(u64_array) path_array;

enum { MAX_MATCH_PATHS = 300 };

/* The paths to the outermost matches of the heaviest stacks, without opening the tree. */
void search_paths(const struct search *search, struct node_tree *tree, path_array *paths);
void paths_free(path_array *paths);
