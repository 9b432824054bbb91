#include "convert/names/search/image_files.h"

#include <sys/auxv.h>

#include "convert/names/search/proof.h"
#include "format/support/text.h"
#include "format/support/units.h"

/* For what may be true of hundreds of files. Beyond the first few, it takes --verbose. */
static __typeof__(console_warn) *warn_if_few(struct image_files *files)
{
    enum { FEW = 5 };

    return files->context->common_warnings++ < FEW ? console_warn : console_detail;
}

void image_files_close(struct image_files *files)
{
    for (size_t role = 0; role < FILE_ROLE_END; role++)
        elf_file_close(files->files[role]);
    elf_file_close(files->identity);
    string_array_free(&files->recorded.paths);
    free(files->refusal);
}

const char *image_files_path(const struct image_files *files)
{
    return files->recorded.paths.items[0];
}

/* These tables are cut into pieces between their entries, and zeros in them say nothing. */
static bool bears_holes(const struct elf_section *section)
{
    return !elf_section_is_compressed(section) &&
           (section->type == SHT_SYMTAB || section->type == SHT_DYNSYM ||
            section->type == SHT_STRTAB || same_string(section->name, ".eh_frame"));
}

static void keep_what_arrived(struct elf_file *file, const struct bundled_file *copy)
{
    file->has_holes = true;
    file->damage = "the tape has only a part of it";
    array_each (section, &file->sections) {
        if (section->type == SHT_NOBITS || bundled_file_has(copy, section->offset, section->size))
            continue;
        section->stored =
            bears_holes(section) ? bytes_from(file->bytes, section->offset) : (struct bytes){0};
        section->stored.size = MIN(section->stored.size, section->size);
    }
}

static struct elf_file *open_bundled(const struct image_files *files, struct bundled_copy copy)
{
    struct error err = {0};
    struct bytes content;
    struct elf_file *file = NULL;

    if (!copy.file)
        return NULL;
    if (bundle_content_on_threads(copy.bundle, copy.file, files->context->search->jobs, &content,
                                  &err))
        file = elf_file_from_bytes(copy.file->about.path, content, &err);
    if (file)
        file->bundled = copy.file;
    if (file && !copy.file->whole && file->sections.count) {
        keep_what_arrived(file, copy.file);
    } else if (file && !copy.file->whole) {
        error_set(&err, 0, false, "parts of it are missing");
        elf_file_close(file);
        file = NULL;
    }
    if (!file)
        console_warn(files->context->console, "the recording's copy of %s is not used: %s",
                     copy.file->about.path, err.cause);
    return file;
}

static struct elf_file *open_own_vdso(const struct image_files *files)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    struct error ignored;

    if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;

    /* The section headers come last. */
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    struct elf_file *file =
        elf_file_from_bytes("[vdso]", (struct bytes){(const uint8_t *)header, size}, &ignored);

    if (file &&
        (files->recorded.build_id.size ? prove_build_id(file, &files->recorded.build_id, &ignored)
                                       : files->recorded.proof == PROOF_TRUST))
        return file;
    elf_file_close(file);
    return NULL;
}

/* An inode alone proves little: a rebuilt file often gets that of the old one. */
static bool is_unproven(const struct image_files *files)
{
    return !files->recorded.build_id.size &&
           (files->recorded.proof == PROOF_TRUST ||
            (files->recorded.proof == PROOF_INODE && !files->header->realtime_ns));
}

static struct elf_file *open_full_copy(const struct image_files *files)
{
    array_each (copy, &files->context->full_copies)
        if (copy->file->about.code_hash == files->recorded.code_hash &&
            same_build_id(&copy->file->about.build_id, &files->recorded.build_id))
            return open_bundled(files, *copy);
    return NULL;
}

/* Two programs may differ in nothing but their names, and have one build id. */
static void refuse_other_names(const struct image_files *files, struct search_result *found)
{
    struct elf_file *copy = files->files[FILE_BUNDLED];
    struct error err = {0};

    if (!found->file || !copy || prove_same_names(found->file, copy, &err))
        return;
    console_warn(files->context->console, "%s is not used: %s", found->file->path, err.cause);
    elf_file_close(found->file);
    found->file = NULL;
}

static void open_local(struct image_files *files, struct search_result *found)
{
    if (same_string(image_files_path(files), "[vdso]"))
        found->file = open_own_vdso(files);
    found->file = found->file ?: open_full_copy(files);
    if (!found->file)
        search_binary(files->context->searcher, &files->recorded, found);
    refuse_other_names(files, found);
    files->files[FILE_LOCAL] = found->file;
    if (!found->file)
        return;
    console_detail(files->context->console, "%s: reading %s", image_files_path(files),
                   found->file->path);
    if (found->file->status.st_size && is_unproven(files))
        warn_if_few(files)(
            files->context->console,
            "no build id was recorded for %s: its names are wrong unless %s is still that file",
            image_files_path(files), found->file->path);
    files->recorded.build_id = found->file->build_id;
}

static struct elf_file *binary_of(const struct image_files *files)
{
    struct elf_file *local = files->files[FILE_LOCAL];

    return local && !local->damage ? local : files->files[FILE_BUNDLED] ?: local;
}

static bool has_dwarf(const struct elf_file *file)
{
    return file && elf_file_section_named(file, ".debug_info");
}

static void open_debug_file(struct image_files *files)
{
    const struct console *console = files->context->console;
    struct bundled_copy copy = files->bundled;
    struct search_result found;

    if (has_dwarf(files->files[FILE_LOCAL]) || has_dwarf(files->files[FILE_BUNDLED]))
        return;
    if (copy.file)
        copy.file = bundle_debug_file_for(copy.bundle, copy.file);
    files->files[FILE_DEBUG] = open_bundled(files, copy);
    if (has_dwarf(files->files[FILE_DEBUG]))
        return;
    search_debug_file(files->context->searcher, &files->recorded, binary_of(files), &found);
    refuse_other_names(files, &found);
    if (found.file && (!found.file->damage || !files->files[FILE_DEBUG])) {
        console_detail(console, "%s: reading %s", image_files_path(files), found.file->path);
        elf_file_close(files->files[FILE_DEBUG]);
        files->files[FILE_DEBUG] = found.file;
    } else if (found.file) {
        console_warn(console, "%s is not used: %s", found.file->path, found.file->damage);
        elf_file_close(found.file);
    } else if (*found.refusal && !same_string(found.refusal, or_empty(files->refusal))) {
        console_warn(console, "%s: the debug file %s", image_files_path(files), found.refusal);
    }
}

static struct elf_file *debug_file_of(struct image_files *files)
{
    if (once_begin(&files->debug_opened)) {
        open_debug_file(files);
        once_end(&files->debug_opened);
    }
    return files->files[FILE_DEBUG];
}

/*
 * A debug file keeps its segments' addresses and loses their offsets. A mapping gives those back,
 * if it has the size of exactly one segment of code.
 */
static bool place_debug_file(struct image_files *files, const struct elf_file *debug_file)
{
    const struct tape_mapping *mapping = &files->recorded.mapping;
    const struct elf_segment *code = NULL;

    if (!mapping->path || debug_file->type == ET_REL)
        return true;
    array_each (segment, &debug_file->segments) {
        if (segment->type != PT_LOAD || !(segment->flags & PF_X))
            continue;
        if (code)
            return false;
        code = segment;
    }
    for (uint64_t page = 4 * KIB; code && page <= 64 * KIB; page *= 4) {
        uint64_t start = code->address & -page;
        uint64_t end = (code->address + code->memory_size + page - 1) & -page;

        files->debug_bias = start - mapping->file_offset;
        if (end - start == mapping->size)
            return true;
    }
    return false;
}

static void warn_of_absence(struct image_files *files)
{
    const struct console *console = files->context->console;

    if (files->optional)
        return;
    if (files->refusal)
        console_warn(console, "%s; %s is shown by offsets", files->refusal,
                     path_base_name(image_files_path(files)));
    else
        warn_if_few(files)(console, "cannot find %s; it is shown by offsets",
                           image_files_path(files));
}

static void take_bundled(struct image_files *files)
{
    const struct bundled_file *copy = files->bundled.file;
    struct elf_file *file = open_bundled(files, files->bundled);

    /* Version 1 knew a file only by its build id. */
    if (file && !copy->about.digest.size && files->recorded.mapping.build_id.size &&
        !prove_layout(file, &files->recorded.mapping, &(struct error){0})) {
        elf_file_close(file);
        files->bundled.file = NULL;
    } else if (file && copy->about.kind == BUNDLE_IDENTITY) {
        files->identity = file;
    } else {
        files->files[FILE_BUNDLED] = file;
    }
}

static void open_binary(struct image_files *files)
{
    struct search_result found = {0};

    take_bundled(files);

    const struct bundled_file *copy = files->files[FILE_BUNDLED] ? files->bundled.file : NULL;

    if (!copy || copy->about.reduced || !copy->whole)
        open_local(files, &found);
    if (binary_of(files)) {
        if (!found.file && *found.refusal)
            console_detail(files->context->console, "%s", found.refusal);
        return;
    }
    if (*found.refusal)
        files->refusal = string_copy(found.refusal);
    if (debug_file_of(files) && (files->identity || place_debug_file(files, debug_file_of(files))))
        return;
    files->state = files->bundled.file && !files->identity && !files->refusal ? UNNAMED_DAMAGED_FILE
                                                                              : found.cause;
    warn_of_absence(files);
}

struct elf_file *image_files_main(struct image_files *files)
{
    if (once_begin(&files->binary_opened)) {
        open_binary(files);
        once_end(&files->binary_opened);
    }
    return files->state == NAMED ? binary_of(files) ?: debug_file_of(files) : NULL;
}

const struct elf_file *image_files_layout(struct image_files *files)
{
    image_files_main(files);
    return files->files[FILE_BUNDLED] ?: files->identity ?: files->files[FILE_LOCAL];
}

struct elf_file *image_files_get(struct image_files *files, enum file_role role)
{
    if (!image_files_main(files))
        return NULL;
    return role == FILE_DEBUG ? debug_file_of(files) : files->files[role];
}

struct elf_file *image_files_with(struct image_files *files, const char *section)
{
    for (enum file_role role = 0; role < FILE_ROLE_END; role++) {
        struct elf_file *file = image_files_get(files, role);

        if (file && elf_file_section_named(file, section))
            return file;
    }
    return NULL;
}

struct bytes image_files_bytes_at(struct image_files *files, uint64_t address)
{
    struct bytes bytes = {0};

    for (enum file_role role = 0; role < FILE_ROLE_END && !bytes.size; role++) {
        struct elf_file *file = image_files_get(files, role);

        if (file)
            bytes = elf_file_bytes_at(file, address);
    }
    return bytes;
}

uint64_t image_files_modified_s(struct image_files *files)
{
    struct elf_file *local = image_files_get(files, FILE_LOCAL);

    if (files->bundled.file)
        return files->bundled.file->about.modified_s;
    return local ? (uint64_t)local->status.st_mtime : 0;
}

struct elf_file *image_files_open_shared(struct image_files *files, struct elf_file *debug_file)
{
    struct shared_link link = elf_shared_link(debug_file);
    struct bundled_copy copy = {files->bundled.bundle};
    struct search_result found = {0};

    if (!link.id.size)
        return NULL;
    if (copy.bundle)
        copy.file = bundle_debug_file_with(copy.bundle, &link.id);
    found.file = open_bundled(files, copy);
    if (!found.file)
        search_shared_file(files->context->searcher, debug_file, &link, &found);
    if (!found.file)
        console_warn(files->context->console,
                     "%s lacks some inlined functions without the dwz file %s%s",
                     image_files_path(files), *found.refusal ? found.refusal : link.path,
                     *found.refusal ? "" : "; name its folder with --symbol-path");
    return found.file;
}

bool image_files_report_damage(struct image_files *files)
{
    bool damaged = false;

    for (enum file_role role = 0; role < FILE_ROLE_END; role++) {
        struct elf_file *file = image_files_get(files, role);

        if (!file || !file->damage ||
            (file->has_holes && role == FILE_BUNDLED && files->files[FILE_LOCAL]))
            continue;
        damaged = true;
        if (!atomic_exchange(&files->damage_reported[role], true))
            console_warn(files->context->console, "%s is damaged, and may give fewer names: %s",
                         file->path, file->damage);
    }
    return damaged;
}
