#include "convert/names/remembered.h"

/* Fields of 32 bits that name a text, a file or a function are the numbers of other items. */
struct kept_file {
    uint64_t size, modified_s;
    uint32_t path, md5, md5_bytes, unused;
};

struct kept_function {
    uint32_t name, linkage_name, parameters, origin, declared_in, declared_line;
};

struct kept_name {
    uint64_t start, size, frame_count;
    struct kept_frame {
        uint32_t function, file, line;
    } frames[];
};

struct kept_runs {
    uint32_t size, count;
    struct kept_run {
        uint32_t bytes, line, file;
    } runs[];
};

enum { NAME_TEXT, RUN_TEXT };

static struct source_path file_at(const struct remembered *remembered, struct memo_answer answer,
                                  uint32_t number)
{
    const struct kept_file *file = memo_item(answer, number);

    if (!file)
        return (struct source_path){0};
    return (struct source_path){memo_item(answer, file->path),
                                {memo_item(answer, file->md5), file->md5_bytes},
                                file->size,
                                file->modified_s,
                                remembered->built_s};
}

bool remembered_name(const struct remembered *remembered, uint64_t address, struct code_name *name)
{
    struct memo_answer answer = memo_recall(remembered->names, address);
    const struct kept_name *kept = answer.item;

    if (!kept)
        return false;
    name->start = kept->start;
    name->size = kept->size;
    for (size_t i = 0; i < kept->frame_count; i++) {
        const struct kept_function *function = memo_item(answer, kept->frames[i].function);

        array_push(&name->frames, (struct source_frame){
                                      memo_item(answer, function->name),
                                      memo_item(answer, function->linkage_name),
                                      memo_item(answer, function->parameters),
                                      memo_item(answer, function->origin),
                                      file_at(remembered, answer, kept->frames[i].file),
                                      file_at(remembered, answer, function->declared_in),
                                      kept->frames[i].line,
                                      function->declared_line,
                                  });
    }
    return true;
}

bool remembered_runs(const struct remembered *remembered, uint64_t start, uint32_t size,
                     code_run_array *runs)
{
    struct memo_answer answer = memo_recall(remembered->runs, start);
    const struct kept_runs *kept = answer.item;

    if (!kept || kept->size != size)
        return false;
    for (const struct kept_run *run = kept->runs; run < kept->runs + kept->count; run++)
        array_push(
            runs, (struct code_run){run->bytes, run->line, file_at(remembered, answer, run->file)});
    return true;
}

static struct memo_draft *draft_for(struct remembered *remembered, uint32_t kind)
{
    return kind == NAME_TEXT ? &remembered->names_draft : &remembered->runs_draft;
}

static uint32_t text_item(struct remembered *remembered, uint32_t kind, const char *text)
{
    uint32_t number = id_map_get(&remembered->item_by_text, (uintptr_t)text, kind);

    if (number || !text)
        return number;
    number = memo_draft_item(draft_for(remembered, kind),
                             (struct bytes){(const uint8_t *)text, strlen(text) + 1});
    if (number)
        id_map_set(&remembered->item_by_text, (uintptr_t)text, kind, number);
    return number;
}

static uint32_t file_item(struct remembered *remembered, uint32_t kind, struct source_path file)
{
    if (!file.path)
        return 0;

    struct memo_draft *draft = draft_for(remembered, kind);
    struct kept_file kept = {file.size, file.modified_s, text_item(remembered, kind, file.path),
                             memo_draft_item(draft, file.md5), (uint32_t)file.md5.size};

    return memo_draft_item(draft, bytes_of(kept));
}

static uint32_t function_item(struct remembered *remembered, const struct source_frame *frame)
{
    struct kept_function kept = {
        text_item(remembered, NAME_TEXT, frame->name),
        text_item(remembered, NAME_TEXT, frame->linkage_name),
        text_item(remembered, NAME_TEXT, frame->parameters),
        text_item(remembered, NAME_TEXT, frame->origin),
        file_item(remembered, NAME_TEXT, frame->declared_in),
        frame->declared_line,
    };

    return memo_draft_item(&remembered->names_draft, bytes_of(kept));
}

void remember_name(struct remembered *remembered, uint64_t address, const struct code_name *name)
{
    struct buffer *item = &remembered->scratch;

    if (!memo_is_kept(remembered->names))
        return;
    item->size = 0;
    buffer_put(item, &(struct kept_name){name->start, name->size, name->frames.count},
               sizeof(struct kept_name));
    array_each (frame, &name->frames) {
        struct kept_frame kept = {function_item(remembered, frame),
                                  file_item(remembered, NAME_TEXT, frame->file), frame->line};

        buffer_put(item, &kept, sizeof kept);
    }
    memo_draft_answer(&remembered->names_draft, address, buffer_bytes(item));
}

void remember_runs(struct remembered *remembered, uint64_t start, uint32_t size,
                   const struct code_run *runs, size_t count)
{
    struct buffer *item = &remembered->scratch;
    struct kept_run kept = {0};

    if (!memo_is_kept(remembered->runs))
        return;
    item->size = 0;
    buffer_put(item, &(struct kept_runs){size, (uint32_t)count}, sizeof(struct kept_runs));
    for (size_t i = 0; i < count; i++) {
        if (!i || runs[i].file.path != runs[i - 1].file.path)
            kept.file = file_item(remembered, RUN_TEXT, runs[i].file);
        kept.bytes = runs[i].bytes;
        kept.line = runs[i].line;
        buffer_put(item, &kept, sizeof kept);
    }
    memo_draft_answer(&remembered->runs_draft, start, buffer_bytes(item));
}

void remembered_end(struct remembered *remembered)
{
    memo_hand_in(remembered->names, &remembered->names_draft);
    memo_hand_in(remembered->runs, &remembered->runs_draft);
    id_map_free(&remembered->item_by_text);
    buffer_free(&remembered->scratch);
}
