#include "convert/names/image_symbols.h"

#include "convert/names/elf/elf_symbols.h"
#include "convert/names/elf/function_index.h"
#include "convert/names/elf/plt.h"
#include "convert/names/elf/unpack.h"
#include "convert/names/elf/vdso.h"
#include "convert/names/search/file_key.h"

/* Fewer are read faster than an entry is opened. */
enum { MIN_CACHED_SYMBOLS = 1000 };

/* .gnu_debugdata is a compressed ELF file with the symbols that .dynsym lacks. */
static void add_mini_debug_info(struct image_symbols *symbols, struct elf_file *holder)
{
    struct error ignored;
    struct elf_file *file = NULL;

    if (unpack_xz(elf_file_content_of(holder, ".gnu_debugdata"), &symbols->mini_debug_info))
        file = elf_file_from_bytes(holder->path, buffer_bytes(&symbols->mini_debug_info), &ignored);
    if (!file) {
        elf_file_note_damage(holder, "its .gnu_debugdata does not unpack");
        return;
    }

    struct elf_symbols table = elf_symbols_of(file, SHT_SYMTAB);

    elf_symbols_add_functions(&table, &symbols->functions);
    symbols->has_full_table = true;
    symbols->mini_debug_file = file;
}

/* Each of these sections is one function, whose name is known without a symbol. */
static void add_init_and_fini(struct image_symbols *symbols, const struct elf_file *file)
{
    array_each (section, &file->sections)
        if (same_string(section->name, ".init") || same_string(section->name, ".fini"))
            array_push(&symbols->functions.symbols,
                       (struct symbol){section->address, section->size,
                                       same_string(section->name, ".init") ? "_init" : "_fini",
                                       .is_label = true});
}

/* In a stripped file, the next symbol may lie beyond any number of static functions. */
static void end_labels_at_functions(struct image_symbols *symbols, const struct elf_file *file)
{
    array_each (symbol, &symbols->functions.symbols) {
        uint64_t next = symbol->is_label ? elf_function_from(file, symbol->start + 1).start : 0;

        if (next)
            symbol->size = MIN(symbol->size, next - symbol->start);
    }
}

static struct elf_symbols largest_table(struct image_files *files, uint32_t type)
{
    struct elf_symbols largest = {0};

    for (enum file_role role = 0; role < FILE_ROLE_END; role++) {
        struct elf_file *file = image_files_get(files, role);
        struct elf_symbols table = file ? elf_symbols_of(file, type) : largest;

        /* Of two equals, the tape's own wins. */
        if (table.count > largest.count ||
            (table.count == largest.count && table.count &&
             (largest.file->has_holes || (role == FILE_BUNDLED && file && !file->has_holes))))
            largest = table;
    }
    return largest;
}

static void read_functions(struct image_symbols *symbols, const struct elf_file *main_file,
                           const struct elf_symbols *full, const struct elf_symbols *exported,
                           struct elf_file *mini_holder)
{
    elf_symbols_add_functions(full, &symbols->functions);
    elf_symbols_add_functions(exported, &symbols->functions);
    add_init_and_fini(symbols, main_file);
    if (mini_holder)
        add_mini_debug_info(symbols, mini_holder);
    symbol_table_finish(&symbols->functions);
    if (!symbols->has_full_table) {
        end_labels_at_functions(symbols, main_file);
        vdso_name_bodies(main_file, &symbols->functions);
    }
}

void image_symbols_load(struct image_symbols *symbols, struct image_files *files)
{
    struct elf_file *main_file = image_files_main(files);

    if (!main_file)
        return;

    struct elf_symbols full = largest_table(files, SHT_SYMTAB);
    struct elf_symbols exported = largest_table(files, SHT_DYNSYM);
    struct elf_file *mini_holder = full.count ? NULL : image_files_with(files, ".gnu_debugdata");
    struct cache_key key = mini_holder || full.count + exported.count >= MIN_CACHED_SYMBOLS
                               ? cache_key_named(image_files_key(files), "symbols")
                               : (struct cache_key){0};

    symbols->has_full_table = full.count > 0 && !full.file->has_holes;
    if (symbol_table_recall(&symbols->functions, key)) {
        symbols->has_full_table |= mini_holder != NULL;
    } else {
        read_functions(symbols, main_file, &full, &exported, mini_holder);
        if (image_files_are_sound(files))
            symbol_table_keep(&symbols->functions, key);
    }
    symbols->plt = plt_new(main_file, &symbols->functions);
    symbols->runtime = runtime_binary_open(files);
    image_files_report_damage(files);
}

void image_symbols_free(struct image_symbols *symbols)
{
    symbol_table_free(&symbols->functions);
    plt_free(symbols->plt);
    runtime_binary_close(&symbols->runtime);
    elf_file_close(symbols->mini_debug_file);
    buffer_free(&symbols->mini_debug_info);
}

struct symbol image_symbols_at(const struct image_symbols *symbols, uint64_t address)
{
    struct symbol stub = symbols->plt ? plt_stub_at(symbols->plt, address) : (struct symbol){0};

    return stub.name ? stub : symbol_table_at(&symbols->functions, address);
}
