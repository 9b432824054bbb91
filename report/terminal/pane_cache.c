#include "report/terminal/pane_cache.h"

#include "report/terminal/early_pane.h"

/* Each holds a copy of the profile's tables. */
enum { MAX_SELECTIONS = 6 };

struct cached_selection {
    struct buffer key;
    struct loaded_screen *loaded;
    struct pane *panes[SCREEN_END];
    struct early_pane *early[SCREEN_END];
};

static void free_selection(const struct pane_cache *cache, struct cached_selection *selection)
{
    for (enum screen_kind kind = 0; kind < SCREEN_END; kind++) {
        early_pane_finish(selection->early[kind]);
        pane_free(selection->panes[kind]);
    }
    cache->loader.unload(selection->loaded);
    buffer_free(&selection->key);
}

static struct buffer key_of(const struct pane_cache *cache, const struct place *place, bool shared)
{
    string_array words = {0};
    struct buffer key = {0};

    place_load_words(place, &cache->base, shared, &words);
    array_each (word, &words)
        buffer_put(&key, *word, strlen(*word) + 1);
    string_array_free(&words);
    return key;
}

static struct cached_selection *find(const struct pane_cache *cache, const struct place *place,
                                     bool shared)
{
    struct buffer key = key_of(cache, place, shared);
    struct cached_selection *found = NULL;

    array_each (selection, &cache->selections)
        if (bytes_equal(buffer_bytes(&selection->key), buffer_bytes(&key)))
            found = selection;
    buffer_free(&key);
    return found;
}

static struct cached_selection take_out(struct pane_cache *cache,
                                        struct cached_selection *selection)
{
    struct cached_selection taken = *selection;

    memmove(selection, selection + 1,
            (size_t)(array_last(&cache->selections) - selection) * sizeof *selection);
    cache->selections.count--;
    return taken;
}

/* Leaves it last. */
static bool find_or_load(struct pane_cache *cache, const struct place *place, bool shared,
                         struct error *err)
{
    struct cached_selection *found = find(cache, place, shared);
    string_array words = {0};

    if (found) {
        array_push(&cache->selections, take_out(cache, found));
        return true;
    }
    if (cache->selections.count == MAX_SELECTIONS) {
        struct cached_selection oldest = take_out(cache, cache->selections.items);

        free_selection(cache, &oldest);
    }
    place_load_words(place, &cache->base, shared, &words);

    struct loaded_screen *loaded = cache->loader.load(cache->loader.context, &words, err);

    if (loaded)
        array_push(&cache->selections,
                   (struct cached_selection){key_of(cache, place, shared), loaded});
    string_array_free(&words);
    return loaded;
}

/* Each view has its own idea of where a wait's stack ends, and of which waits matter. */
static bool can_be_shared(const struct cached_selection *selection)
{
    return !selection->loaded->report->selection->event->off_cpu;
}

static struct pane *add_pane(struct pane_cache *cache, struct cached_selection *selection,
                             enum screen_kind kind)
{
    struct pane *pane =
        pane_new(kind, selection->loaded->report, selection->loaded->view, &cache->bookmarks[kind]);

    /* As in --export svg. A live profile has inlined functions only on demand. */
    pane->options.inlines |= kind == SCREEN_FLAME && !cache->base.live_options;
    return selection->panes[kind] = pane;
}

struct pane *pane_cache_get(struct pane_cache *cache, const struct place *place,
                            const char **messages, struct error *err)
{
    bool shares = screen_traits[place->kind].view;

    if (shares && !find_or_load(cache, place, true, err))
        return NULL;
    if ((!shares || !can_be_shared(array_last(&cache->selections))) &&
        !find_or_load(cache, place, false, err))
        return NULL;

    struct cached_selection *selection = array_last(&cache->selections);

    early_pane_finish(selection->early[place->kind]);
    selection->early[place->kind] = NULL;
    *messages = selection->loaded->messages;
    return selection->panes[place->kind] ?: add_pane(cache, selection, place->kind);
}

void pane_cache_prepare(struct pane_cache *cache, struct place place, struct terminal terminal)
{
    static const enum screen_kind slow[] = {SCREEN_CALLERS, SCREEN_BOTTOM_UP, SCREEN_FLAME,
                                            SCREEN_TREE};
    struct cached_selection *selection = array_last(&cache->selections);
    bool is_shared = screen_traits[place.kind].view && can_be_shared(selection);

    for (size_t i = 0; i < COUNT_OF(slow) && is_shared; i++) {
        place.kind = slow[i];
        if (!selection->panes[place.kind])
            selection->early[place.kind] =
                early_pane_start(add_pane(cache, selection, place.kind), &place, terminal);
    }
}

bool pane_cache_has(const struct pane_cache *cache, const struct place *place)
{
    const struct cached_selection *selection =
        find(cache, place, false) ?: find(cache, place, true);

    return selection && selection->panes[place->kind] && !selection->early[place->kind];
}

void pane_cache_empty(struct pane_cache *cache)
{
    array_each (selection, &cache->selections)
        free_selection(cache, selection);
    array_free(&cache->selections);
}

void pane_cache_free(struct pane_cache *cache)
{
    pane_cache_empty(cache);
    for (enum screen_kind kind = 0; kind < SCREEN_END; kind++)
        bookmark_free(&cache->bookmarks[kind]);
}
