#include "convert/names/describer.h"

#include "convert/names/dwarf/debug_info.h"
#include "convert/names/image_private.h"
#include "convert/names/remembered.h"
#include "convert/names/search/file_key.h"
#include "format/demangle/demangle.h"
#include "format/support/text.h"

struct describer {
    struct image *image;
    struct name_cache names;
    struct debug_info *debug_info; /* from the first answer that the cache lacks */
    struct remembered remembered;
    bool has_asked_dwarf; /* for the last name */
};

struct describer *describer_new(struct image *image)
{
    struct describer *describer = NEW(struct describer);

    describer->image = image;
    describer->remembered = (struct remembered){&image->names, &image->runs};
    return describer;
}

void describer_free(struct describer *describer)
{
    if (!describer)
        return;
    remembered_end(&describer->remembered);
    debug_info_close(describer->debug_info);
    name_cache_free(&describer->names);
    free(describer);
}

static struct debug_source *debug_source_of(struct image *image)
{
    if (once_begin(&image->debug_source_opened)) {
        struct debug_source *source = debug_source_open(&image->files);

        if (source) {
            memo_open(&image->names, cache_key_named(source->key, "names"));
            memo_open(&image->runs, cache_key_named(source->key, "runs"));
        }
        image->debug_source = source;
        once_end(&image->debug_source_opened);
    }
    return image->debug_source;
}

void image_describe_end(struct image *image)
{
    if (image->debug_source) {
        const struct elf_file *shared = image->debug_source->shared_file;
        bool is_sound = image_files_are_sound(&image->files) && !(shared && shared->damage);

        memo_close(&image->names, is_sound ? 1 : SIZE_MAX);
        memo_close(&image->runs, is_sound ? 1 : SIZE_MAX);
        debug_source_close(image->debug_source);
    }
    image->debug_source = NULL;
    image->debug_source_opened.done = false;
}

static struct debug_info *debug_info_of(struct describer *describer)
{
    struct image *image = describer->image;

    if (!describer->debug_info)
        describer->debug_info =
            debug_info_open(image->debug_source, &image->symbols.functions, &describer->names);
    return describer->debug_info;
}

/* DWARF tells it better, where there is any. */
static const char *origin_of(struct describer *describer, const struct symbol *symbol)
{
    struct interner *texts = &describer->names.texts;
    struct bytes hash = symbol_rust_hash(symbol->name);

    if (hash.size)
        return interner_text(texts, interner_add(texts, hash));
    if (symbol->scope != SYMBOL_LOCAL || symbol_is_unique(symbol->name) ||
        ends_with(symbol->name, "@plt"))
        return NULL;

    const char *file = symbol_table_file(&describer->image->symbols.functions, symbol);

    return file ? path_base_name(file) : LOCAL_ORIGIN;
}

static void name_by_symbol(struct describer *describer, uint64_t address, struct code_name *name)
{
    const struct image_symbols *symbols = image_symbols_of(describer->image);
    struct symbol symbol = image_symbols_at(symbols, address);

    describer->names.has_ada = symbols->functions.has_ada;
    if (!symbol.name)
        return;

    struct source_frame *frame = array_add(&name->frames);

    name->start = symbol.start;
    name->size = symbol.size;
    name_cache_name_frame(&describer->names, symbol.name, frame);
    frame->origin = origin_of(describer, &symbol);
}

static void name_native(struct describer *describer, uint64_t address, struct code_name *name)
{
    struct image *image = describer->image;
    bool symbol_will_do = image->files.context->search->symbols_only &&
                          image_symbols_at(image_symbols_of(image), address).name;

    if (symbol_will_do || !debug_source_of(image)) {
        name_by_symbol(describer, address, name);
        return;
    }
    describer->has_asked_dwarf = true;
    describer->remembered.built_s = image->debug_source->built_s;
    if (remembered_name(&describer->remembered, address, name))
        return;
    name_by_symbol(describer, address, name);
    if (debug_info_describe(debug_info_of(describer), address, name))
        remember_name(&describer->remembered, address, name);
}

void describer_name(struct describer *describer, uint64_t address, struct code_name *name)
{
    struct image *image = describer->image;

    code_name_reset(name);
    describer->has_asked_dwarf = false;
    name->unnamed = image_state(image);
    if (name->unnamed)
        return;

    struct runtime_frame frame = {address, image_runtime(image)};

    if (!runtime_expand_frame(frame.binary.runtime, &frame, name))
        name_native(describer, address, name);

    bool damaged = image_files_report_damage(&image->files);

    if (name->frames.count)
        name->code = image_code(image, name->start, name->size);
    else
        name->unnamed = damaged ? UNNAMED_DAMAGED_FILE : UNNAMED_NO_SYMBOL;
}

void describer_code_runs(struct describer *describer, const struct code_name *name,
                         code_run_array *runs)
{
    uint32_t size = (uint32_t)name->size;
    size_t first = runs->count;

    if (!describer->has_asked_dwarf ||
        remembered_runs(&describer->remembered, name->start, size, runs))
        return;
    debug_info_code_runs(debug_info_of(describer), name->start, size, runs);
    remember_runs(&describer->remembered, name->start, size,
                  runs->count > first ? runs->items + first : NULL, runs->count - first);
}
