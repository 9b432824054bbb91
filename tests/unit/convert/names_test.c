#include "convert/names/dwarf/range_map.h"
#include "convert/names/dwarf/source_path.h"
#include "convert/names/symbols/symbol_table.h"
#include "format/demangle/demangle.h"
#include "tests/unit/test.h"

static const struct {
    const char *symbol, *name;
} names[] = {
    {"main", "main"},
    {"memcpy@@GLIBC_2.14", "memcpy"},
    {"memcpy@GLIBC_2.2.5", "memcpy"},
    {"__GI___close_nocancel", "__close_nocancel"},
    {"parse.constprop.0.isra.0", "parse"},
    {"parse.part.3.cold", "parse"},
    {"parse.lto_priv.0", "parse"},
    {"main._omp_fn.0", "main._omp_fn.0"},
    {"example.com/part.Run", "example.com/part.Run"},
    {"main.cold.func1", "main.cold.func1"},
    {".cold", ".cold"},
    {"@plt", "@plt"},
    {"_Znwm@plt", "operator new@plt"},
    {"_ZN2ns5outer5innerEiPKc", "ns::outer::inner"},
    {"_ZN2ns5outer5innerEiPKc.cold", "ns::outer::inner"},
    {"_ZNK2ns3BoxIiE3getEv@@LIB_1", "ns::Box<int>::get"},
    {"_Z3maxIdET_S0_S0_", "max<double>"},
    {"_ZN12_GLOBAL__N_14stepEm", "(anonymous namespace)::step"},
    {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
    {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.1234567", "core::fmt::write"},
    {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
    {"_Z5solvev._omp_fn.1.cold", "solve._omp_fn.1"},
    {"_Z4taskv.resume", "task.resume"},
    {"_D3app6Server3runMFiZv", "app.Server.run"},
    {"camlStdlib__List__map_244", "Stdlib.List.map"},
    {"camlLedger.$2b$21_12", "Ledger.+!"},
    {"caml_alloc", "caml_alloc"},
    {"not__ada", "not__ada"},
    {"_Z", "_Z"},
    {"_ZN2ns99shortE", "_ZN2ns99shortE"},
    {"_Reset", "_Reset"},
};

static void assert_demangles(const char *symbol, const char *expected)
{
    struct buffer name = {0};

    demangle(symbol, &name);
    ck_assert_str_eq(buffer_string(&name), expected);
    buffer_free(&name);
}

TEST_EACH(symbol_reads_as_people_know_it, COUNT_OF(names))
{
    assert_demangles(names[_i].symbol, names[_i].name);
}
END_TEST

TEST(symbol_that_would_expand_without_end_stays_as_it_is)
{
    struct buffer symbol = {0};

    /* Each template argument is a pair of the one before. */
    buffer_put_string(&symbol, "_Z1fI1pIiiE");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        buffer_printf(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
    buffer_put_string(&symbol, "Evv");
    assert_demangles(buffer_string(&symbol), buffer_string(&symbol));
    buffer_free(&symbol);
}
END_TEST

TEST_EACH(deeply_nested_symbol_does_not_overflow_the_stack, 3)
{
    struct buffer symbol = {0}, name = {0};

    buffer_put_string(&symbol, "_Z1fI");
    for (int i = 0; i < 1600 * (_i ? _i * _i * 10 : 1); i++)
        buffer_put_u8(&symbol, 'P');
    buffer_put_string(&symbol, "iEvv");
    demangle(buffer_string(&symbol), &name);
    ck_assert_uint_gt(name.size, 1600);
    buffer_free(&symbol);
    buffer_free(&name);
}
END_TEST

TEST_EACH(best_alias_wins_in_any_order, 20)
{
    struct symbol aliases[] = {
        {16, 8, "free@@GLIBC_2.2.5", .scope = SYMBOL_WEAK},
        {16, 8, "__libc_free", .scope = SYMBOL_GLOBAL},
        {16, 8, "freeing", .scope = SYMBOL_GLOBAL},
        {16, 8, "old", .scope = SYMBOL_OLD_VERSION},
        {16, 8, "own", .scope = SYMBOL_LOCAL},
        {16, 99, "a", .scope = SYMBOL_GLOBAL, .is_label = true},
    };
    struct symbol_table table = {0};
    uint64_t seed = (uint64_t)_i;

    for (size_t left = COUNT_OF(aliases); left; left--) {
        size_t chosen = random_below(&seed, left);

        array_push(&table.symbols, aliases[chosen]);
        aliases[chosen] = aliases[left - 1];
    }
    symbol_table_finish(&table);
    ck_assert_str_eq(symbol_table_at(&table, 23).name, "free@@GLIBC_2.2.5");
    ck_assert_ptr_null(symbol_table_at(&table, 24).name);
    symbol_table_free(&table);
}
END_TEST

TEST(function_resumes_after_one_that_is_nested_in_it)
{
    struct symbol_table table = {0};

    array_push(&table.symbols, (struct symbol){0x100000030, 0x10, "second"});
    array_push(&table.symbols, (struct symbol){0xfffffff0, 0x100, "outer"});
    array_push(&table.symbols, (struct symbol){0x100000010, 0x10, "first"});
    symbol_table_finish(&table);
    ck_assert_ptr_null(symbol_table_at(&table, 0xffffffef).name);
    ck_assert_str_eq(symbol_table_at(&table, 0x10000001f).name, "first");
    ck_assert_str_eq(symbol_table_at(&table, 0x100000020).name, "outer");
    ck_assert_str_eq(symbol_table_at(&table, 0x100000030).name, "second");
    ck_assert_str_eq(symbol_table_at(&table, 0x1000000ef).name, "outer");
    ck_assert_ptr_null(symbol_table_at(&table, 0x1000000f0).name);
    symbol_table_free(&table);
}
END_TEST

TEST_EACH(first_range_wins_where_ranges_overlap, 20)
{
    enum { SPACE = 200 };
    uint32_t expected[SPACE] = {0};
    struct range_map map = {0};
    uint64_t seed = (uint64_t)_i;

    for (uint32_t value = 1; value <= (uint32_t)_i * 3; value++) {
        uint64_t start = random_below(&seed, SPACE - 30), end = start + random_below(&seed, 30);

        range_map_add(&map, start, end, value);
        for (uint64_t address = start; address < end; address++)
            expected[address] = expected[address] ?: value;
    }
    range_map_finish(&map);
    for (uint64_t address = 0; address < SPACE; address++)
        ck_assert_uint_eq(range_map_at(&map, address), expected[address]);
    range_map_free(&map);
}
END_TEST

static const struct {
    const char *base, *folder, *name, *path;
} paths[] = {
    {"/work", "src", "a.c", "/work/src/a.c"},
    {"/work", "/usr/include", "a.h", "/usr/include/a.h"},
    {"/work", "src", "/other/a.c", "/other/a.c"},
    {"/work/build/", "../src/./", "a.c", "/work/src/a.c"},
    {"./string", "../sysdeps/x86", "a.S", "sysdeps/x86/a.S"},
    {".", "../../lib", "../a.c", "../../a.c"},
    {"", "", "a.c", "a.c"},
};

TEST_EACH(source_path_has_one_spelling, COUNT_OF(paths))
{
    char *path = source_path_join(paths[_i].base, paths[_i].folder, paths[_i].name);

    ck_assert_str_eq(path, paths[_i].path);
    free(path);
}
END_TEST

TEST(ada_is_demangled_where_a_program_has_some)
{
    struct buffer name = {0};

    demangle_as_ada("bank__accounts__open__2", &name);
    demangle_as_ada("_start", &name);
    ck_assert_str_eq(buffer_string(&name), "bank.accounts.open_start");
    buffer_free(&name);
}
