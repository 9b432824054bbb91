/* An ELF file, through all that gives names: symbols, stubs, MiniDebugInfo, Go's table, DWARF. */
#include "convert/names/describer.h"
#include "convert/names/image_private.h"
#include "convert/unwind/rule.h"

enum { ADDRESSES_PER_SECTION = 24, MAX_SECTIONS = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void describe_section(struct image *image, const struct elf_section *section)
{
    struct describer *describer = describer_new(image);
    struct code_name name = {0};
    struct runtime_frame frame_to_leave = {.binary = image_runtime(image)};

    for (uint64_t i = 0; i < ADDRESSES_PER_SECTION; i++) {
        uint64_t address = section->address + section->size / ADDRESSES_PER_SECTION * i;

        frame_to_leave.address = address;
        runtime_leave_frame(frame_to_leave.binary.runtime, &frame_to_leave,
                            machine_by_id(EM_X86_64), &(struct rule_draft){0});
        describer_name(describer, address, &name);
        if (!name.unnamed == !name.frames.count)
            abort();
        array_each (frame, &name.frames)
            if (!*frame->name)
                abort();
    }
    array_free(&name.frames);
    describer_free(describer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct console console = {"fuzz", .quiet = true};
    const struct image_search places = {0};
    const struct tape_header header = {0};
    struct error ignored;
    struct elf_file *file = elf_file_from_bytes("input", (struct bytes){data, size}, &ignored);

    if (!file)
        return 0;

    struct image_store *store = image_store_new(&places, &console);
    struct image *image = image_store_find(
        store, &header, NULL, &(struct tape_mapping){.path = "input"}, 0, &(uint64_t){0});
    size_t sections_left = MAX_SECTIONS;

    /* In memory, and not from a file, so that the sanitizer sees where it ends. */
    image->files.files[FILE_BUNDLED] = file;
    image->files.binary_opened.done = image->files.debug_opened.done = true;
    image_section(image, ".eh_frame");
    image_address_of(image, size / 2);
    array_each (section, &file->sections)
        if ((section->flags & SHF_EXECINSTR) && sections_left && sections_left--)
            describe_section(image, section);
    free(image_advice(image));
    image_store_free(store);
    return 0;
}
