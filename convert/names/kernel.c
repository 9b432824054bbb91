#include "convert/names/kernel.h"

#include <fcntl.h>

#include "convert/names/describer.h"
#include "convert/names/elf/elf_symbols.h"
#include "convert/names/image_private.h"
#include "convert/names/symbols/kernel_symbols.h"
#include "convert/names/symbols/name_cache.h"
#include "format/elf/build_id_note.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define KERNEL_NAME "[kernel]"
/* perf's name for the kernel's mapping. The symbol whose address it gives follows. */
#define PERF_KERNEL_PREFIX "[kernel.kallsyms]"

/* A file of the kernel or of a module. */
struct placed_image {
    struct image *image;
    uint64_t shift; /* from its addresses to those at run time */
    struct describer *describer;
};

struct module {
    const struct tape_mapping *mapping;
    char *name;
    struct once placed;
    struct placed_image file;
};

struct kernel {
    struct image_store *store;
    const struct tape_header *header;
    const struct bundle *bundle;
    struct build_id build_id;
    const char *anchor;
    uint64_t anchor_address; /* at run time, or 0 */
    ARRAY(struct module) modules;

    bool same_boot;
    struct once loaded, local_loaded;
    struct kernel_symbols bundled;
    struct kernel_symbols local; /* from a kallsyms file here; read when first wanted */
    struct name_cache names;
    struct placed_image vmlinux; /* without an image unless it was found and placed */
};

/* "/lib/modules/6.1/kernel/snd-pcm.ko.xz" is "[snd_pcm]", as in kallsyms. */
static char *module_name(const char *path)
{
    const char *base = path_base_name(path);
    char *name =
        *base == '[' ? string_copy(base) : string_printf("[%.*s]", (int)strcspn(base, "."), base);

    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

static void add_mapping(struct kernel *kernel, const struct tape_mapping *mapping)
{
    const char *path = or_empty(mapping->path);

    if (starts_with(path, PERF_KERNEL_PREFIX)) {
        if (!kernel->build_id.size)
            kernel->build_id = mapping->build_id;
        if (!kernel->anchor_address && path[strlen(PERF_KERNEL_PREFIX)]) {
            kernel->anchor = path + strlen(PERF_KERNEL_PREFIX);
            kernel->anchor_address = mapping->file_offset;
        }
    } else if (*path == '[' || strstr(path, ".ko")) {
        array_push(&kernel->modules, (struct module){mapping, module_name(path)});
    }
}

struct kernel *kernel_new(struct image_store *store, const struct tape_header *header,
                          const struct bundle *bundle, const struct tape_mapping *mappings,
                          size_t mapping_count)
{
    struct kernel *kernel = NEW(struct kernel);

    *kernel = (struct kernel){
        store, header, bundle, header->kernel_build_id, "_text", header->kernel_text};
    kernel->same_boot = searcher_is_same_boot(store->context.searcher, header);
    for (size_t i = 0; i < mapping_count; i++)
        add_mapping(kernel, &mappings[i]);
    return kernel;
}

static void placed_image_free(struct placed_image *placed)
{
    describer_free(placed->describer);
    image_free(placed->image);
}

void kernel_free(struct kernel *kernel)
{
    if (!kernel)
        return;
    array_each (module, &kernel->modules) {
        free(module->name);
        placed_image_free(&module->file);
    }
    array_free(&kernel->modules);
    kernel_symbols_free(&kernel->bundled);
    kernel_symbols_free(&kernel->local);
    name_cache_free(&kernel->names);
    placed_image_free(&kernel->vmlinux);
    free(kernel);
}

static bool runs_here(const struct kernel *kernel)
{
    struct build_id own = running_kernel_build_id();

    return same_build_id(&own, &kernel->build_id);
}

static bool is_empty(const struct kernel_symbols *symbols)
{
    return !symbols->functions.symbols.count;
}

static void read_kallsyms(struct kernel *kernel, const char *path, enum kallsyms_kinship kinship)
{
    struct kallsyms_fit fit = {kernel->anchor, kernel->anchor_address, kinship};
    struct buffer text = {0};

    if (path && is_empty(&kernel->local) && read_file_at(AT_FDCWD, path, GIB, &text)) {
        kernel_symbols_free(&kernel->local);
        kernel_symbols_add_kallsyms(&kernel->local, &text, &fit);
        console_detail(kernel->store->context.console, KERNEL_NAME ": reading %s", path);
    }
    buffer_free(&text);
}

static const struct kernel_symbols *local_symbols(struct kernel *kernel)
{
    /* A tape has all the symbols that its samples need; perf.data has only generated code's. */
    if ((!is_empty(&kernel->bundled) && !recorded_by_perf(kernel->header)) ||
        !once_begin(&kernel->local_loaded))
        return &kernel->local;

    struct searcher *searcher = kernel->store->context.searcher;
    char *cached = search_perf_cache_path(searcher, &kernel->build_id, "/kallsyms");

    if (kernel->same_boot)
        read_kallsyms(kernel, "/proc/kallsyms", KALLSYMS_SAME_BOOT);
    else if (runs_here(kernel))
        read_kallsyms(kernel, "/proc/kallsyms", KALLSYMS_SAME_BUILD);
    else if (!kernel->build_id.size && searcher_is_same_perf_host(searcher, kernel->header))
        read_kallsyms(kernel, "/proc/kallsyms", KALLSYMS_SAME_RELEASE);
    read_kallsyms(kernel, cached, KALLSYMS_SAME_BUILD);
    free(cached);
    once_end(&kernel->local_loaded);
    return &kernel->local;
}

static bool has_symbols(struct kernel *kernel)
{
    return !is_empty(&kernel->bundled) || !is_empty(local_symbols(kernel));
}

static struct image *new_optional_image(struct kernel *kernel, const struct build_id *build_id)
{
    struct image *image = image_new(&kernel->store->context, kernel->header);

    image->files.optional = true;
    image->files.recorded.build_id = *build_id;
    /* A kernel's debug file is about a gigabyte: too much for lines alone. */
    image->files.recorded.offline = has_symbols(kernel);
    return image;
}

/* KASLR moves the whole kernel by one amount, which any symbol known on both sides gives. */
static bool find_shift(struct kernel *kernel, struct elf_file *file)
{
    struct elf_symbols table = elf_symbols_of(file, SHT_SYMTAB);
    uint64_t linked_address = elf_symbols_address_of(&table, kernel->anchor);

    kernel->vmlinux.shift = kernel->anchor_address - linked_address;
    return kernel->anchor_address && linked_address;
}

static void load_vmlinux(struct kernel *kernel)
{
    const struct console *console = kernel->store->context.console;
    const char *release = or_empty(kernel->header->kernel_release);
    const char *given = kernel->store->context.search->vmlinux;
    struct image *image = new_optional_image(kernel, &kernel->build_id);
    struct recorded_file *recorded = &image->files.recorded;

    recorded->given_path = given;
    recorded->proof = given ? PROOF_TRUST : PROOF_NONE;
    array_push(&recorded->paths, string_printf("/boot/vmlinux-%s", release));
    array_push(&recorded->paths, string_printf("/lib/modules/%s/vmlinux", release));
    array_push(&recorded->paths, string_printf("/lib/modules/%s/build/vmlinux", release));

    struct elf_file *file = image_files_with(&image->files, ".symtab");

    if (file && find_shift(kernel, file)) {
        kernel->vmlinux.image = image;
        return;
    }
    if (given && file)
        console_warn(console,
                     "%s is not used: the recording does not say where the kernel was "
                     "loaded; record as root, or with kernel.kptr_restrict=0",
                     given);
    else if (given && image->files.refusal)
        console_warn(console, "%s", image->files.refusal);
    else if (given)
        console_warn(console, "%s is not used: it is missing, or has no symbols", given);
    image_free(image);
}

static struct module *module_at(struct kernel *kernel, uint64_t address)
{
    array_each (module, &kernel->modules)
        if (address - module->mapping->start < module->mapping->size)
            return module;
    return NULL;
}

static void load(struct kernel *kernel)
{
    if (!once_begin(&kernel->loaded))
        return;
    if (kernel->bundle)
        kernel_symbols_add_bundle(&kernel->bundled, kernel->bundle);
    load_vmlinux(kernel);
    once_end(&kernel->loaded);
}

static struct placed_image *file_of(struct kernel *kernel, struct module *module)
{
    if (once_begin(&module->placed)) {
        struct image *image = new_optional_image(kernel, &module->mapping->build_id);

        array_push(&image->files.recorded.paths, string_copy(module->mapping->path));
        module->file = (struct placed_image){image, module->mapping->start};
        once_end(&module->placed);
    }
    return &module->file;
}

/* Modules move from one boot to the next, and when they are loaded again. */
static bool local_symbols_hold(struct kernel *kernel, const struct module *module, uint64_t address)
{
    const struct symbol_table *owners = &local_symbols(kernel)->modules;

    if (!module)
        return !symbol_table_at(owners, address).name || kernel->same_boot;

    struct symbol first = symbol_table_at(owners, module->mapping->start);

    return first.name && first.start == module->mapping->start &&
           same_string(first.name, module->name);
}

/* A function, and what told of it. */
struct finding {
    struct image_symbol function; /* without a name if nothing did */
    const char *image_name;
    struct placed_image *file; /* or NULL, for a list of symbols */
};

static bool find_in_file(struct placed_image *file, const char *image_name, uint64_t address,
                         struct finding *found)
{
    if (!file->image || !image_symbol_at(file->image, address - file->shift, &found->function))
        return false;
    found->function.start += file->shift;
    found->image_name = image_name;
    found->file = file;
    return true;
}

static bool find_in_list(const struct kernel_symbols *symbols, uint64_t address,
                         struct finding *found)
{
    struct symbol symbol = symbol_table_at(&symbols->functions, address);
    struct symbol owner = symbol_table_at(&symbols->modules, address);

    if (symbol.name)
        *found =
            (struct finding){{symbol.name, symbol.start, symbol.size},
                             owner.name && owner.start == symbol.start ? owner.name : KERNEL_NAME};
    return symbol.name;
}

static struct finding find(struct kernel *kernel, uint64_t address)
{
    struct module *module = module_at(kernel, address);
    struct finding found = {.image_name = module ? module->name : KERNEL_NAME};

    load(kernel);
    if (!find_in_file(&kernel->vmlinux, KERNEL_NAME, address, &found) &&
        !find_in_list(&kernel->bundled, address, &found) &&
        !(module && find_in_file(file_of(kernel, module), module->name, address, &found)) &&
        local_symbols_hold(kernel, module, address))
        find_in_list(&kernel->local, address, &found);
    return found;
}

struct image_symbol kernel_function_at(struct kernel *kernel, uint64_t address)
{
    return find(kernel, address).function;
}

const char *kernel_describe(struct kernel *kernel, uint64_t address, struct code_name *name)
{
    struct finding found = find(kernel, address);

    code_name_reset(name);
    if (found.file) {
        found.file->describer = found.file->describer ?: describer_new(found.file->image);
        describer_name(found.file->describer, address - found.file->shift, name);
        name->start += found.file->shift;
    } else if (found.function.name) {
        name->start = found.function.start;
        name->size = found.function.size;
        name_cache_name_frame(&kernel->names, found.function.name, array_add(&name->frames));
    } else {
        name->unnamed = kernel->vmlinux.image || has_symbols(kernel) ? UNNAMED_NO_SYMBOL
                                                                     : UNNAMED_KERNEL_HIDDEN;
    }
    return found.image_name;
}

char *kernel_advice(struct kernel *kernel)
{
    const struct bundle_omission *omission =
        kernel->bundle ? bundle_omission_for(kernel->bundle, &(struct tape_mapping){0}, KERNEL_NAME)
                       : NULL;

    if (kernel->vmlinux.image || has_symbols(kernel))
        return string_copy("This code is in no symbol that was recorded: it is a module's, or the "
                           "kernel generated it.");
    if (omission || !kernel->anchor_address)
        return string_printf("The kernel's symbols were not recorded (%s): record as root, or with "
                             "kernel.kptr_restrict=0.",
                             omission ? omission->reason : "its addresses were hidden");
    if (!*or_empty(kernel->header->kernel_release))
        return string_copy("The recording does not say which kernel ran: name it with --vmlinux.");
    return string_printf("The recording has no symbols of Linux %s: give its vmlinux with "
                         "--vmlinux, or convert as root on the recording host.",
                         kernel->header->kernel_release);
}
