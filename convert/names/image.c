#include "convert/names/image_private.h"

#include "convert/names/elf/function_index.h"
#include "convert/names/elf/unpack.h"
#include "format/demangle/demangle.h"
#include "format/support/text.h"

struct image *image_new(struct image_context *context, const struct tape_header *header)
{
    struct image *image = NEW(struct image);

    image->files.context = context;
    image->files.header = header;
    return image;
}

void image_free(struct image *image)
{
    if (!image)
        return;
    image_describe_end(image);
    image_symbols_free(&image->symbols);
    image_files_close(&image->files);
    free(image);
}

uint64_t image_address_of(struct image *image, uint64_t file_offset)
{
    const struct elf_file *file = image_files_layout(&image->files);
    uint64_t address = file_offset;

    if (file)
        elf_file_address_of(file, file_offset, &address);
    else if (image_state(image) == NAMED)
        address += image->files.debug_bias;
    return address;
}

bool image_address_of_copy(struct image *image, uint64_t distance, uint64_t *address)
{
    const struct elf_file *file =
        image_files_layout(&image->files) ?: image_files_main(&image->files);
    const struct elf_segment *first = file ? elf_file_segment(file, PT_LOAD) : NULL;

    if (!first)
        return false;
    *address = first->address - first->offset + distance;
    array_each (segment, &file->segments)
        if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
            *address - segment->address < segment->memory_size)
            return true;
    return false;
}

enum unnamed_cause image_state(struct image *image)
{
    image_files_main(&image->files);
    return image->files.state;
}

uint32_t image_machine(struct image *image)
{
    struct elf_file *file = image_files_main(&image->files);

    return file ? file->machine : 0;
}

struct build_id image_build_id(struct image *image)
{
    image_files_main(&image->files);
    return image->files.recorded.build_id;
}

uint64_t image_entry_point(struct image *image)
{
    struct elf_file *file = image_files_main(&image->files);

    return file ? file->entry_point : 0;
}

/* Without section headers, only .eh_frame_hdr tells where .eh_frame starts, and nothing its end. */
static struct image_section unwind_section_by_segment(const struct elf_file *file, const char *name)
{
    const struct elf_segment *index = elf_file_segment(file, PT_GNU_EH_FRAME);
    uint64_t rules = elf_unwind_rules_address(file);

    if (rules && same_string(name, ".eh_frame"))
        return (struct image_section){elf_file_bytes_at(file, rules), rules};
    if (index && same_string(name, ".eh_frame_hdr"))
        return (struct image_section){bytes_slice(file->bytes, index->offset, index->file_size),
                                      index->address};
    return (struct image_section){0};
}

struct image_section image_section(struct image *image, const char *name)
{
    struct elf_file *file = image_files_with(&image->files, name);

    if (file) {
        struct elf_section *section = elf_file_section_named(file, name);

        return (struct image_section){elf_file_content(file, section), section->address};
    }
    file = image_files_main(&image->files);
    return file && !file->sections.count ? unwind_section_by_segment(file, name)
                                         : (struct image_section){0};
}

struct bytes image_code(struct image *image, uint64_t address, uint64_t size)
{
    return bytes_slice(image_files_bytes_at(&image->files, address), 0, size);
}

const struct image_symbols *image_symbols_of(struct image *image)
{
    if (once_begin(&image->symbols_loaded)) {
        image_symbols_load(&image->symbols, &image->files);
        once_end(&image->symbols_loaded);
    }
    return &image->symbols;
}

bool image_symbol_at(struct image *image, uint64_t address, struct image_symbol *symbol)
{
    const struct image_symbols *symbols = image_symbols_of(image);
    struct runtime_function function;

    if (runtime_function_at(symbols->runtime, address, &function)) {
        *symbol = (struct image_symbol){function.name, function.start, function.size};
        return true;
    }

    const struct symbol *found = image_symbols_at(symbols, address);

    if (found)
        *symbol = (struct image_symbol){found->name, found->start, found->size};
    return found;
}

struct runtime_binary image_runtime(struct image *image)
{
    return image_symbols_of(image)->runtime;
}

/* DWARF tells it better, where there is any. */
static const char *origin_of(struct image *image, const struct symbol *symbol)
{
    const struct symbol_table *table = &image->symbols.functions;
    struct bytes hash = symbol_rust_hash(symbol->name);

    if (hash.size)
        return interner_text(&image->names.texts, interner_add(&image->names.texts, hash));
    if (symbol->scope != SYMBOL_LOCAL || symbol_is_unique(symbol->name) ||
        ends_with(symbol->name, "@plt"))
        return NULL;
    return symbol->file ? path_base_name(table->files.items[symbol->file - 1]) : LOCAL_ORIGIN;
}

static void describe_native(struct image *image, uint64_t address, struct code_name *name)
{
    const struct symbol *symbol = image_symbols_at(image_symbols_of(image), address);

    image->names.has_ada = image->symbols.functions.has_ada;
    if (symbol) {
        struct source_frame *frame = array_add(&name->frames);

        name->start = symbol->start;
        name->size = symbol->size;
        name_cache_name_frame(&image->names, symbol->name, frame);
        frame->origin = origin_of(image, symbol);
        if (image->files.context->search->symbols_only)
            return;
    }
    if (!image->debug_info_opened)
        image->debug_info =
            debug_info_open(&image->files, &image->symbols.functions, &image->names);
    image->debug_info_opened = true;
    if (image->debug_info)
        debug_info_describe(image->debug_info, address, name);
}

void image_describe(struct image *image, uint64_t address, struct code_name *name)
{
    code_name_reset(name);
    name->unnamed = image_state(image);
    if (name->unnamed)
        return;

    struct runtime_frame frame = {address, image_runtime(image)};

    if (!runtime_expand_frame(frame.binary.runtime, &frame, name))
        describe_native(image, address, name);

    bool damaged = image_files_report_damage(&image->files);

    if (name->frames.count)
        name->code = image_code(image, name->start, name->size);
    else
        name->unnamed = damaged ? UNNAMED_DAMAGED_FILE : UNNAMED_NO_SYMBOL;
}

void image_code_runs(struct image *image, const struct code_name *name, code_run_array *runs)
{
    if (image->debug_info)
        debug_info_code_runs(image->debug_info, name->start, (uint32_t)name->size, runs);
}

void image_describe_end(struct image *image)
{
    debug_info_close(image->debug_info);
    image->debug_info = NULL;
    image->debug_info_opened = false;
    name_cache_free(&image->names);
}
