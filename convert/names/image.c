#include "convert/names/image_private.h"

#include "convert/names/describer.h"
#include "convert/names/elf/function_index.h"
#include "convert/names/elf/unpack.h"
#include "convert/names/search/file_key.h"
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

    struct symbol found = image_symbols_at(symbols, address);

    if (found.name)
        *symbol = (struct image_symbol){found.name, found.start, found.size};
    return found.name;
}

struct runtime_binary image_runtime(struct image *image)
{
    return image_symbols_of(image)->runtime;
}

struct cache_key image_cache_key(struct image *image)
{
    return image_files_key(&image->files);
}

bool image_is_sound(struct image *image)
{
    return image_files_are_sound(&image->files);
}
