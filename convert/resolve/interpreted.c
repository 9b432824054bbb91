#include "convert/resolve/interpreted.h"

#include "format/support/text.h"

#define NO_PLACE SIZE_MAX

/* The frames that one call of the evaluator runs. Like all here, runs go from the leaf up. */
struct frame_run {
    size_t end;       /* in `frames` */
    uint64_t address; /* in that call's part of the stack, or 0 */
    size_t place;     /* the index of its native frame */
};

enum native_kind { NATIVE_UNSEEN, NATIVE_OTHER, NATIVE_EVALUATOR, NATIVE_NAMELESS };

void frame_placer_free(struct frame_placer *placer)
{
    array_free(&placer->runs);
    array_free(&placer->frames);
    array_free(&placer->merged);
    array_free(&placer->evaluators);
    array_free(&placer->kind_by_location);
    id_map_free(&placer->location_by_word);
}

static uint32_t find_location(struct frame_placer *placer, const struct sites *sites, uint64_t word)
{
    struct location location = {0, word & ~FRAME_BIT};
    uint32_t interpreter;

    if (code_table_find(placer->table, frame_code_id(word), &interpreter, &(struct bytes){0}))
        location.module = id_map_get(&sites->moment.indexed->module_by_interpreter, interpreter, 0);
    if (location.module)
        placer->runtime = runtime_of_interpreter(interpreter);
    else
        location = (struct location){PLACEHOLDER_UNREADABLE_FRAME};
    return location_tree_location(sites->tree, location);
}

static uint32_t location_of(struct frame_placer *placer, const struct sites *sites, uint64_t word)
{
    uint32_t location = id_map_get(&placer->location_by_word, word, 0);

    if (!location) {
        location = find_location(placer, sites, word);
        id_map_set(&placer->location_by_word, word, 0, location);
    }
    return location;
}

static void read_runs(struct frame_placer *placer, const struct sites *sites, struct bytes words)
{
    const struct code_table *table = &sites->moment.indexed->recording->interpreted;

    if (placer->table != table)
        id_map_free(&placer->location_by_word);
    placer->table = table;
    placer->runs.count = placer->frames.count = 0;
    for (size_t i = words.size / sizeof(uint64_t); i--;) {
        uint64_t word = word_at(words, i);
        bool is_frame = word & FRAME_BIT || word == WORD_UNREADABLE;

        if (is_frame)
            array_push(&placer->frames, location_of(placer, sites, word));
        if (!is_frame || !i)
            array_push(&placer->runs,
                       (struct frame_run){placer->frames.count,
                                          is_frame || word == WORD_CALL ? 0 : word, NO_PLACE});
    }
}

static enum native_kind kind_of(struct frame_placer *placer, const struct sites *sites,
                                uint32_t row)
{
    array_extend(&placer->kind_by_location, row + 1);

    uint8_t *kind = &placer->kind_by_location.items[row];

    if (*kind || !placer->runtime)
        return *kind ?: NATIVE_OTHER;

    const struct location *location = &sites->tree->locations.items[row];
    struct image *image = sites->modules->rows.items[location->module].image;
    struct image_symbol symbol;

    *kind = NATIVE_OTHER;
    if (image && !image_symbol_at(image, location->address, &symbol))
        *kind = NATIVE_NAMELESS;
    else if (image && starts_with(symbol.name, placer->runtime->heap_frames->evaluator))
        *kind = NATIVE_EVALUATOR;
    return *kind;
}

/* 0 if it is not known. */
static uint64_t frame_bytes(const struct unwound *stack, size_t index)
{
    const u64_array *pointers = &stack->stack_pointers;

    return index + 1 < pointers->count ? pointers->items[index + 1] - pointers->items[index] : 0;
}

/*
 * The compiler moves the evaluator's rare paths apart, and in a stripped binary they have no name.
 * But they run in its frame, so that has the same size.
 */
static void list_evaluators(struct frame_placer *placer, const struct sites *sites,
                            const struct unwound *stack)
{
    const u32_array *native = &stack->locations;
    uint64_t evaluator_bytes = 0;
    size_t named = 0;

    for (size_t i = 0; i < native->count; i++) {
        if (kind_of(placer, sites, native->items[i]) == NATIVE_EVALUATOR) {
            evaluator_bytes = MAX(evaluator_bytes, frame_bytes(stack, i));
            named++;
        }
    }
    placer->evaluators.count = 0;
    for (uint32_t i = 0; i < native->count; i++) {
        enum native_kind kind = kind_of(placer, sites, native->items[i]);

        if (kind == NATIVE_EVALUATOR ||
            (kind == NATIVE_NAMELESS && named < placer->runs.count && evaluator_bytes &&
             frame_bytes(stack, i) == evaluator_bytes))
            array_push(&placer->evaluators, i);
    }
}

/* Returns how many runs were placed. */
static size_t place_by_address(struct frame_placer *placer, const struct unwound *stack)
{
    const u64_array *pointers = &stack->stack_pointers;
    size_t index = 0, placed = 0;

    array_each (run, &placer->runs) {
        while (index + 1 < pointers->count && run->address >= pointers->items[index + 1])
            index++;
        if (index + 1 >= pointers->count || run->address < pointers->items[index])
            break;
        run->place = index++;
        placed++;
    }
    return placed;
}

static void place_by_name(struct frame_placer *placer, const struct sites *sites,
                          const struct unwound *stack, size_t placed, bool is_whole)
{
    const u32_array *evaluators = &placer->evaluators;
    size_t next = 0;

    list_evaluators(placer, sites, stack);
    while (placed && next < evaluators->count &&
           evaluators->items[next] <= placer->runs.items[placed - 1].place)
        next++;
    /* A call that is only starting or ending has no frame. */
    if (!placed && is_whole && evaluators->count == placer->runs.count + 1)
        next++;
    while (placed < placer->runs.count && next < evaluators->count)
        placer->runs.items[placed++].place = evaluators->items[next++];
    /* In a cut stack, the calls of the others are among the missing. */
    for (; placed < placer->runs.count && placed && !stack->cut; placed++)
        placer->runs.items[placed].place = placer->runs.items[placed - 1].place;
}

/* If the runtime was also told to announce its functions, each would be there twice. */
static bool is_announced_twin(const struct frame_placer *placer, const struct sites *sites,
                              uint32_t row)
{
    const struct jit_code *code = sites->tree->locations.items[row].code;

    return code && code->runtime && code->runtime == placer->runtime;
}

static void merge(struct frame_placer *placer, const struct sites *sites, struct unwound *stack,
                  bool is_cut)
{
    const u32_array *native = &stack->locations;
    size_t next_native = 0, next_frame = 0;

    placer->merged.count = 0;
    array_add(&placer->runs)->place = is_cut ? 0 : NO_PLACE;
    array_each (run, &placer->runs) {
        for (; next_native <= run->place && next_native < native->count; next_native++)
            if (!is_announced_twin(placer, sites, native->items[next_native]))
                array_push(&placer->merged, native->items[next_native]);
        for (; next_frame < run->end; next_frame++)
            array_push(&placer->merged, placer->frames.items[next_frame]);
    }

    u32_array spare = stack->locations;

    stack->locations = placer->merged;
    placer->merged = spare;
}

void frame_placer_add(struct frame_placer *placer, const struct sites *sites,
                      struct interpreted_frames frames, struct unwound *stack)
{
    stack->stack_pointers.count = MIN(stack->stack_pointers.count, stack->locations.count);
    read_runs(placer, sites, frames.words);

    size_t placed = place_by_address(placer, stack);

    if (placed < placer->runs.count)
        place_by_name(placer, sites, stack, placed, !stack->cut && !frames.is_cut);
    merge(placer, sites, stack, frames.is_cut);
    if (frames.is_cut)
        stack->cut = CUT_INTERPRETER;
}

void interpreted_describe(const struct code_table *table, uint64_t address, struct interner *texts,
                          struct code_name *name)
{
    struct source_frame frame = {0};
    uint32_t interpreter, place = address & FRAME_PLACE_UNKNOWN;
    struct bytes description;

    name->start = address - place;
    name->size = FRAME_PLACE_UNKNOWN + 1;
    if (code_table_find(table, frame_code_id(address | FRAME_BIT), &interpreter, &description) &&
        runtime_of_interpreter(interpreter)
            ->heap_frames->describe(description, place, texts, &frame))
        array_push(&name->frames, frame);
    else
        name->unnamed = UNNAMED_INTERPRETED;
}
