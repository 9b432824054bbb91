#include "report/view/annotate/spots.h"

#include "report/source/lookup.h"

/* Where a frame's samples go, as numbers from 1. */
struct route {
    bool known;
    uint32_t function, line, address;
};

struct finder {
    const struct report *report;
    const struct profile *profile;
    annotated_array *functions;
    bool *chosen; /* for each function */
    uint32_t *number_of_function;
    struct route *routes; /* for each frame */
    struct interner spot_keys;
    u32_array spot_numbers; /* for each key */
};

/* Inlined code has no instructions of its own, so --assembly takes all of its holder. */
static void choose_functions(struct finder *finder)
{
    const struct view_options *options = finder->report->options;
    const struct profile *profile = finder->profile;

    for (size_t i = 1; i < profile->functions.count; i++)
        finder->chosen[i] =
            !options->symbol || function_matches(options->symbol, &profile->functions.items[i]);
    for (uint32_t frame = 1; options->assembly && frame < profile->frames.count; frame++)
        if (finder->chosen[profile->frames.items[frame].function])
            finder->chosen[profile->frames.items[frame_holder(profile, frame)].function] = true;
}

/* The outermost frame in `frame`'s inline chain whose function is chosen, or 0. */
static uint32_t annotated_frame(const struct finder *finder, uint32_t frame)
{
    const struct profile_frame *frames = finder->profile->frames.items;
    uint32_t found = 0;

    for (; frame; frame = frames[frame].inlined_into)
        if (finder->chosen[frames[frame].function])
            found = frame;
    return found;
}

static uint32_t spot_number(struct finder *finder, uint32_t function, spot_array *spots,
                            struct spot spot)
{
    uint64_t key[] = {function, spot.function, spot.file, spot.line, spot.address};
    uint32_t id = interner_add(&finder->spot_keys, (struct bytes){(uint8_t *)key, sizeof key});

    if (id > finder->spot_numbers.count) {
        array_push(spots, spot);
        array_push(&finder->spot_numbers, (uint32_t)spots->count);
    }
    return finder->spot_numbers.items[id - 1];
}

static struct route find_route(struct finder *finder, uint32_t row)
{
    const uint32_t *symbols = finder->report->selection->symbols.items;
    const struct profile_frame *frame = &finder->profile->frames.items[row];
    bool assembly = finder->report->options->assembly;
    uint32_t outer = annotated_frame(finder, row);
    struct route route = {.known = true};

    if (!outer)
        return route;

    uint32_t function = finder->profile->frames.items[outer].function;
    uint32_t *number = &finder->number_of_function[assembly ? function : symbols[function]];

    if (!*number) {
        array_add(finder->functions)->function = assembly ? function : symbols[function];
        *number = (uint32_t)finder->functions->count;
    }

    struct annotated *annotated = &finder->functions->items[*number - 1];

    route.function = *number;
    route.line = spot_number(finder, *number, &annotated->lines,
                             (struct spot){symbols[frame->function], frame->file, frame->line});
    return route;
}

static void add_to_spot(struct spot *spot, size_t bucket_number, struct amount amount, bool is_own)
{
    if (is_own)
        amount_add(&spot->own, amount);
    if (spot->last_bucket != bucket_number)
        amount_add(&spot->total, amount);
    spot->last_bucket = bucket_number;
}

/* `row` is the innermost frame at its address. */
static void add_to_address(struct finder *finder, uint32_t row, size_t bucket_number,
                           struct amount amount, bool is_leaf)
{
    const struct profile_frame *frame = &finder->profile->frames.items[row];
    struct route *route = &finder->routes[row];
    spot_array *addresses = &finder->functions->items[route->function - 1].addresses;

    if (!route->address)
        route->address = spot_number(finder, route->function, addresses,
                                     (struct spot){0, frame->file, frame->line, frame->address});
    add_to_spot(&addresses->items[route->address - 1], bucket_number, amount, is_leaf);
}

static void add_frame(struct finder *finder, uint32_t innermost, size_t bucket_number,
                      struct amount amount, bool is_leaf)
{
    const struct profile_frame *frames = finder->profile->frames.items;

    for (uint32_t frame = innermost; frame; frame = frames[frame].inlined_into) {
        struct route *route = &finder->routes[frame];
        bool is_own = is_leaf && frame == innermost;

        if (!route->known)
            *route = find_route(finder, frame);
        if (!route->function)
            continue;

        struct annotated *annotated = &finder->functions->items[route->function - 1];

        add_to_spot(&annotated->whole, bucket_number, amount, is_own);
        add_to_spot(&annotated->lines.items[route->line - 1], bucket_number, amount, is_own);
        if (frame == innermost && finder->report->options->assembly)
            add_to_address(finder, frame, bucket_number, amount, is_leaf);
    }
}

/* For each stack: itself or its nearest caller whose frame is annotated, or 0. */
static uint32_t *find_annotated_stacks(const struct finder *finder)
{
    const struct profile *profile = finder->profile;
    bool *frames = memory_zeroed(profile->frames.count, sizeof *frames);
    uint32_t *nearest = memory_zeroed(profile->stacks.count, sizeof *nearest);

    for (size_t i = 1; i < profile->frames.count; i++)
        frames[i] = finder->chosen[profile->frames.items[i].function] ||
                    frames[profile->frames.items[i].inlined_into];
    for (uint32_t i = 1; i < profile->stacks.count; i++)
        nearest[i] =
            frames[profile->stacks.items[i].frame] ? i : nearest[profile->stacks.items[i].caller];
    free(frames);
    return nearest;
}

static int compare_lines(const void *first, const void *second, void *context)
{
    const struct profile *profile = context;
    const struct spot *a = first, *b = second;
    int result = strcmp(profile->functions.items[a->function].name,
                        profile->functions.items[b->function].name);

    if (!result && a->file != b->file)
        result = strcmp(profile->files.items[a->file].path, profile->files.items[b->file].path);
    result = result ? result : COMPARE(a->file, b->file);
    return result ? result : COMPARE(a->line, b->line);
}

static int compare_addresses(const void *first, const void *second)
{
    const struct spot *a = first, *b = second;

    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->line, b->line);
}

static int compare_functions(const void *first, const void *second, void *context)
{
    const struct profile *profile = context;
    const struct annotated *a = first, *b = second;
    const struct profile_function *of_a = &profile->functions.items[a->function];
    const struct profile_function *of_b = &profile->functions.items[b->function];
    int order = COMPARE(b->whole.own.weight, a->whole.own.weight);

    order = order ? order : COMPARE(b->whole.total.weight, a->whole.total.weight);
    if (!order)
        order = strcmp(profile->images.items[of_a->image].name,
                       profile->images.items[of_b->image].name);
    order = order ? order : strcmp(of_a->name, of_b->name);
    return order ? order : COMPARE(of_a->address, of_b->address);
}

static void free_spots(struct annotated *annotated)
{
    array_free(&annotated->lines);
    array_free(&annotated->addresses);
}

static void put_in_order(const struct report *report, annotated_array *functions)
{
    const struct selection *selection = report->selection;
    size_t kept = 0;

    array_each (annotated, functions) {
        if (!report->options->symbol && !annotated->whole.own.samples) {
            free_spots(annotated);
            continue;
        }
        qsort_r(annotated->lines.items, annotated->lines.count, sizeof(struct spot), compare_lines,
                (void *)&selection->profile);
        array_sort(&annotated->addresses, compare_addresses);
        functions->items[kept++] = *annotated;
    }
    functions->count = kept;
    if (kept)
        qsort_r(functions->items, kept, sizeof *functions->items, compare_functions,
                (void *)&selection->profile);
}

void annotated_find(const struct report *report, annotated_array *functions)
{
    const struct selection *selection = report->selection;
    const struct profile *profile = &selection->profile;
    struct finder finder = {report, profile, functions};

    finder.chosen = memory_zeroed(profile->functions.count, sizeof(bool));
    finder.number_of_function = memory_zeroed(profile->functions.count, sizeof(uint32_t));
    finder.routes = memory_zeroed(profile->frames.count, sizeof(struct route));
    choose_functions(&finder);

    uint32_t *nearest = find_annotated_stacks(&finder);

    for (size_t i = 0; i < selection->buckets.count; i++) {
        const struct bucket *bucket = &selection->buckets.items[i];

        for (uint32_t stack = nearest[bucket->stack]; stack;
             stack = nearest[profile->stacks.items[stack].caller])
            add_frame(&finder, profile->stacks.items[stack].frame, i + 1, bucket->amount,
                      stack == bucket->stack);
    }
    put_in_order(report, functions);
    free(finder.number_of_function);
    free(nearest);
    free(finder.routes);
    free(finder.chosen);
    interner_free(&finder.spot_keys);
    array_free(&finder.spot_numbers);
}

void annotated_free(annotated_array *functions)
{
    array_each (annotated, functions)
        free_spots(annotated);
    array_free(functions);
}
