#include "report/aggregate/groups.h"

#include "report/source/lookup.h"

void measure_add(struct measure *sum, const struct measure *measure)
{
    amount_add(&sum->amount, measure->amount);
    amount_add(&sum->base, measure->base);
    for (size_t i = 0; i < COUNT_OF(sum->state_ns); i++)
        sum->state_ns[i] += measure->state_ns[i];
}

static size_t field_index(const struct groups *groups, enum field field)
{
    size_t index = 0;

    while (index < groups->fields.count && groups->fields.items[index] != field)
        index++;
    return index;
}

void groups_add_field(struct groups *groups, enum field field, bool shown)
{
    if (field_index(groups, field) < groups->fields.count ||
        (groups->grouping.sides[SIDE_BASE] && field_traits[field].per_run))
        return;
    array_push(&groups->fields, field);
    groups->hidden_fields |= (unsigned)!shown << field;
    groups->by_frame |= field_traits[field].scope == OF_FRAME;
}

void groups_free(struct groups *groups)
{
    array_free(&groups->fields);
    interner_free(&groups->keys);
    array_free(&groups->labels);
    array_free(&groups->label_weights);
    array_free(&groups->own);
    for (enum side side = SIDE_CURRENT; side <= SIDE_BASE; side++) {
        array_free(&groups->of_frame[side]);
        array_free(&groups->of_function[side]);
    }
    buffer_free(&groups->key);
}

/* Cells without a value come last. */
static int compare_cells(const struct cell *a, const struct cell *b)
{
    if (a->set != b->set)
        return COMPARE(b->set, a->set);

    int order = a->text && b->text ? strcmp(a->text, b->text) : 0;

    return order ? order : COMPARE(a->number, b->number);
}

static int compare_labels(const struct groups *groups, const struct cell *a, const struct cell *b)
{
    int order = 0;

    for (size_t i = 0; i < groups->fields.count && !order; i++) {
        const struct column *column = &field_traits[groups->fields.items[i]].column;

        if (column->key || column->heading)
            order = compare_cells(&a[i], &b[i]);
    }
    return order;
}

/* Of its subjects, a group is described by the one with the highest `weight`. */
static uint32_t group_of(struct groups *groups, const struct subject *subject, uint64_t weight)
{
    struct cell labels[FIELD_END];
    size_t count = groups->fields.count;

    groups->key.size = 0;
    for (size_t i = 0; i < count; i++) {
        labels[i] =
            field_value(groups->fields.items[i], subject, &groups->grouping, groups->strings);
        if (!field_traits[groups->fields.items[i]].describes)
            cell_put_key(&groups->key, labels[i]);
    }

    uint32_t group = interner_add(&groups->keys, buffer_bytes(&groups->key));
    bool is_new = group > groups->label_weights.count;

    array_extend(&groups->labels, group * count);
    array_extend(&groups->label_weights, group);
    array_extend(&groups->own, group + 1);

    struct cell *held = &groups->labels.items[(group - 1) * count];
    uint64_t *held_weight = &groups->label_weights.items[group - 1];

    if (is_new || weight > *held_weight ||
        (weight == *held_weight && compare_labels(groups, labels, held) < 0)) {
        memcpy(held, labels, count * sizeof *labels);
        *held_weight = weight;
    }
    return group;
}

uint32_t groups_of_new_frame(struct groups *groups, enum side side, uint32_t frame)
{
    struct subject subject = {.selection = groups->grouping.sides[side], .frame = frame};
    const struct profile *profile = &subject.selection->profile;

    array_extend(&groups->of_frame[side], profile->frames.count);
    array_extend(&groups->of_function[side], profile->functions.count);

    uint32_t *known = &groups->of_frame[side].items[frame];

    if (!groups->grouping.inlines)
        frame = frame_holder(profile, frame);
    subject.function = profile->frames.items[frame].function;

    uint32_t *of_function = &groups->of_function[side].items[subject.function];

    if (groups->by_frame || !*of_function)
        *of_function = group_of(groups, &subject, side == SIDE_CURRENT);
    return *known = *of_function;
}

static void add_bucket(struct groups *groups, enum side side, const struct bucket *bucket)
{
    const struct selection *selection = groups->grouping.sides[side];
    struct subject task = {selection, .thread = bucket->thread, .cpu = bucket->cpu};
    uint32_t group =
        field_traits[groups->fields.items[0]].scope <= OF_FRAME
            ? groups_of_frame(groups, side, selection->profile.stacks.items[bucket->stack].frame)
            : group_of(groups, &task, bucket->amount.weight);

    measure_add_bucket(&groups->own.items[group], side, bucket);
}

void groups_add_up(struct groups *groups)
{
    array_extend(&groups->own, 1);
    for (enum side side = SIDE_CURRENT; side <= SIDE_BASE; side++) {
        const struct selection *selection = groups->grouping.sides[side];

        for (size_t i = 0; selection && i < selection->buckets.count; i++)
            add_bucket(groups, side, &selection->buckets.items[i]);
    }
}

int groups_compare_field(const struct groups *groups, enum field field, uint32_t a, uint32_t b)
{
    size_t index = field_index(groups, field);

    if (index == groups->fields.count)
        return 0;
    return compare_cells(&groups_labels(groups, a)[index], &groups_labels(groups, b)[index]);
}

int groups_compare(const struct groups *groups, uint32_t a, uint32_t b)
{
    if (!groups->fields.count)
        return 0;
    return compare_labels(groups, groups_labels(groups, a), groups_labels(groups, b));
}
