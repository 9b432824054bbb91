#include "convert/names/kernel.h"
#include "convert/names/search/search.h"
#include "convert/names/symbols/kernel_symbols.h"
#include "tests/unit/test.h"

#include <unistd.h>

#define TEXT UINT64_C(0xffffffff81000000)
#define MODULE UINT64_C(0xffffffffc0000000)
#define SLIDE UINT64_C(0x1a00000)

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
                               "ffffffff81000000 T _text\n"
                               "ffffffff81000000 T startup_64\n"
                               "ffffffff81000100 T __memcpy\n"
                               "ffffffff81000100 W memcpy\n"
                               "a line that means nothing\n"
                               "ffffffff81000200 T _etext\n"
                               "ffffffff81000300 D some_data\n"
                               "ffffffffc0000000 t snd_open\t[snd_pcm]\n"
                               "ffffffffc0000080 t snd_close\t[snd_pcm]\n"
                               "ffffffffc0100000 t bpf_prog_1\t[bpf]";

static const char *name_in(const struct kernel_symbols *symbols, uint64_t address)
{
    return symbol_table_at(&symbols->functions, address).name ?: "";
}

static struct kernel_symbols read_text(uint64_t anchor_address, enum kallsyms_kinship kinship)
{
    struct kernel_symbols symbols = {0};
    struct buffer text = {0};

    buffer_put_string(&text, kallsyms);
    kernel_symbols_add_kallsyms(&symbols, &text,
                                &(struct kallsyms_fit){"_text", anchor_address, kinship});
    return symbols;
}

TEST(kallsyms_function_ends_at_the_next_symbol)
{
    struct kernel_symbols symbols = read_text(0, KALLSYMS_SAME_BOOT);

    ck_assert_str_eq(name_in(&symbols, TEXT + 0xff), "startup_64");
    ck_assert_str_eq(name_in(&symbols, TEXT + 0x1ff), "memcpy");
    ck_assert_str_eq(name_in(&symbols, TEXT + 0x200), "");
    ck_assert_str_eq(name_in(&symbols, TEXT + 0x300), "");
    ck_assert_str_eq(name_in(&symbols, MODULE + 0x80), "snd_close");
    ck_assert_str_eq(name_in(&symbols, MODULE + 0x80000), "");
    ck_assert_str_eq(name_in(&symbols, MODULE + 0x100000), "");
    kernel_symbols_free(&symbols);
}
END_TEST

static const struct {
    enum kallsyms_kinship kinship;
    uint64_t anchor_address, address;
    const char *name;
} fits[] = {
    {KALLSYMS_SAME_BUILD, TEXT + SLIDE, TEXT + SLIDE + 0x100, "memcpy"},
    {KALLSYMS_SAME_BUILD, TEXT + SLIDE, TEXT + 0x100, ""},
    {KALLSYMS_SAME_BUILD, 0, TEXT + 0x100, ""},
    {KALLSYMS_SAME_RELEASE, TEXT, TEXT + 0x100, "memcpy"},
    {KALLSYMS_SAME_RELEASE, TEXT + SLIDE, TEXT + SLIDE + 0x100, ""},
};

TEST_EACH(kallsyms_of_another_boot_needs_the_anchor, COUNT_OF(fits))
{
    struct kernel_symbols symbols = read_text(fits[_i].anchor_address, fits[_i].kinship);

    ck_assert_str_eq(name_in(&symbols, fits[_i].address), fits[_i].name);
    kernel_symbols_free(&symbols);
}
END_TEST

struct host {
    struct console console;
    struct image_search places;
    struct tape_header header;
    struct tape_mapping mappings[2];
    size_t mapping_count;
};

/* `expected` is "IMAGE FUNCTION", with "?" for no name. */
static void assert_described(struct host *host, uint64_t address, const char *expected)
{
    host->console.tool = "test";

    struct image_store *store = image_store_new(&host->places, &host->console);
    struct kernel *kernel =
        kernel_new(store, &host->header, NULL, host->mappings, host->mapping_count);
    struct code_name name = {0};
    const char *image = kernel_describe(kernel, address, &name);
    char *found =
        string_printf("%s %s", image, name.unnamed ? "?" : array_last(&name.frames)->name);

    ck_assert_str_eq(found, expected);
    ck_assert(name.unnamed || address - name.start < name.size);
    free(found);
    array_free(&name.frames);
    kernel_free(kernel);
    image_store_free(store);
}

TEST(kernel_of_another_host_is_not_named_from_this_one)
{
    struct host host = {.header = {"rec", "elsewhere", "another boot", "6.1", {1, {7}}, TEXT}};

    assert_described(&host, TEXT + 0x1000, "[kernel] ?");
}
END_TEST

TEST(module_is_named_from_perfs_cache_only_where_it_lay_then)
{
    char folder[] = "/tmp/ringtape-test-XXXXXX";
    const char *parts[] = {"", "/.build-id", "/.build-id/ab", "/.build-id/ab/cd"};
    struct host host = {
        .places.build_id_cache = mkdtemp(folder),
        .header = {"perf", .kernel_build_id = {2, {0xab, 0xcd}}},
        .mappings = {{.file_offset = TEXT + SLIDE, .path = "[kernel.kallsyms]_text"},
                     {MODULE, 0x1000, .path = "/lib/modules/6.1/snd-pcm.ko.xz"}},
        .mapping_count = 2,
    };
    char path[128];

    for (size_t i = 1; i < COUNT_OF(parts); i++) {
        snprintf(path, sizeof path, "%s%s", folder, parts[i]);
        ck_assert_int_eq(mkdir(path, 0700), 0);
    }
    snprintf(path, sizeof path, "%s/.build-id/ab/cd/kallsyms", folder);

    FILE *file = allocated(fopen(path, "w"));

    fputs(kallsyms, file);
    fclose(file);
    assert_described(&host, TEXT + SLIDE + 0x110, "[kernel] memcpy");
    assert_described(&host, MODULE + 0x90, "[snd_pcm] snd_close");
    host.mappings[1].start += 0x40;
    assert_described(&host, MODULE + 0x90, "[snd_pcm] ?");
    host.mapping_count = 1;
    assert_described(&host, MODULE + 0x90, "[kernel] ?");
    unlink(path);
    for (size_t i = COUNT_OF(parts); i--;) {
        snprintf(path, sizeof path, "%s%s", folder, parts[i]);
        rmdir(path);
    }
}
END_TEST

/* This program stands in for a kernel, and its load address for KASLR. */
TEST(vmlinux_is_moved_to_the_recorded_address_if_it_is_of_that_build)
{
    struct error err;
    struct elf_file *self = allocated(elf_file_open("/proc/self/exe", &err));
    struct host host = {
        .places.vmlinux = self->path,
        .header = {"perf", .kernel_build_id = self->build_id},
        .mappings = {{.file_offset = TEXT + (uintptr_t)kernel_new,
                      .path = "[kernel.kallsyms]kernel_new"}},
        .mapping_count = 1,
    };
    uint64_t address = TEXT + (uintptr_t)kernel_describe + 1;

    if (!self->build_id.size || !elf_file_section_named(self, ".symtab"))
        SKIP("the test program lacks a build id or symbols");
    assert_described(&host, address, "[kernel] kernel_describe");
    host.header.kernel_build_id.data[0]++;
    assert_described(&host, address, "[kernel] ?");
    elf_file_close(self);
}
END_TEST
