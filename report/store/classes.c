#include "report/store/classes.h"

#include "report/select/sample_filter.h"
#include "report/source/lookup.h"

void stack_classes_find(const struct scope *scope, const u64_array *ids, const struct id_map *rows,
                        struct buffer *classes)
{
    struct profile *tables = &scope->sums->tables;
    struct interpreter_fold fold = {0};
    struct sample_filter filter = {
        .profile = tables, .fold = &fold, .criteria = scope->question->filter, .event_name = ""};
    struct id_map first_of_class = {0};

    if (!filter.criteria->interpreter_frames)
        interpreter_fold_update(&fold, tables);
    sample_filter_prepare(&filter, &(struct input){.tables = tables, .sums = scope->sums}, false);
    array_each (id, ids) {
        uint32_t row = id_map_get(rows, *id, 0);
        uint32_t shown = filter.stack_rows.count ? filter.stack_rows.items[row] : row;

        if (!shown)
            continue;

        uint32_t frame = tables->stacks.items[shown].frame;
        const struct profile_frame *holder = &tables->frames.items[frame_holder(tables, frame)];
        const struct profile_function *function = &tables->functions.items[holder->function];
        bool by_image = scope->question->code == CODE_BY_IMAGE;
        /* The header tells of missing names, so those stay apart in any case. */
        uint64_t key = by_image ? function->image : holder->function;
        uint32_t tag = by_image ? function->unnamed : tables->frames.items[frame].function;

        if (!id_map_get(&first_of_class, key, tag))
            id_map_set(&first_of_class, key, tag, row);
        buffer_put_u64(classes, *id);
        buffer_put_u32(classes, id_map_get(&first_of_class, key, tag));
    }
    id_map_free(&first_of_class);
    sample_filter_free(&filter);
    interpreter_fold_free(&fold);
}
