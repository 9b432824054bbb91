#include "convert/names/dwarf/scopes.h"

#include <dwarf.h>

uint64_t die_add_ranges(Dwarf_Die *die, const struct code_bounds *bounds, struct range_map *map,
                        uint32_t value)
{
    Dwarf_Addr base = 0, start, end;
    uint64_t first = 0;
    bool is_list = bounds->split_base && dwarf_hasattr(die, DW_AT_ranges);

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        uint64_t shift = is_list && !base ? bounds->split_base : 0;

        if (start + shift < bounds->code_start || start >= end)
            continue;
        range_map_add(map, start + shift, end + shift, value);
        first = first ?: start + shift;
    }
    return first;
}

static void add_function(struct unit_functions *unit, Dwarf_Die *die)
{
    uint32_t number = (uint32_t)unit->functions.count + 1;
    Dwarf_Die origin;

    /* These only consult the abbreviation, so most entries cost little. */
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return;

    uint64_t entry = die_add_ranges(die, &unit->bounds, &unit->by_address[unit->walked], number);

    if (!entry)
        return;
    array_push(&unit->functions, (struct unit_function){*die, entry});
    if (die_follow(die, DW_AT_abstract_origin, &origin))
        id_map_set(&unit->by_origin, (uintptr_t)origin.addr, unit->walked, number);
}

static bool may_hold_functions(const struct unit_functions *unit, int tag)
{
    if (tag == DW_TAG_namespace || tag == DW_TAG_module)
        return true;
    return unit->walked == WALKED_ALL &&
           (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
            tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
            tag == DW_TAG_enumeration_type);
}

/*
 * `*reached` is the last entry that was visited. Damaged sibling links could otherwise lead over
 * the same entries at every depth.
 */
static bool is_new(Dwarf_Die *die, const char **reached)
{
    if ((const char *)die->addr <= *reached)
        return false;
    *reached = die->addr;
    return true;
}

static void find_functions(struct unit_functions *unit, Dwarf_Die *parent, unsigned depth,
                           const char **reached)
{
    Dwarf_Die die;

    for (bool more = die_first_child(parent, &die); more && is_new(&die, reached);
         more = die_next_sibling(&die)) {
        int tag = dwarf_tag(&die);

        unit->damaged |= tag == DW_TAG_invalid;
        if (tag == DW_TAG_subprogram)
            add_function(unit, &die);
        if (depth < DIE_MAX_DEPTH && may_hold_functions(unit, tag))
            find_functions(unit, &die, depth + 1, reached);
    }
}

/* Types are most of a unit and seldom hold code, so they are entered only when all else fails. */
static void walk_to(struct unit_functions *unit, enum walk walk)
{
    const char *reached = unit->root.addr;

    if (unit->walked >= walk)
        return;
    unit->walked = walk;
    find_functions(unit, &unit->root, 0, &reached);
    range_map_finish(&unit->by_address[walk]);
}

void unit_functions_free(struct unit_functions *unit)
{
    array_free(&unit->functions);
    for (size_t i = 0; i < COUNT_OF(unit->by_address); i++)
        range_map_free(&unit->by_address[i]);
    id_map_free(&unit->by_origin);
}

struct unit_function *unit_function_at(struct unit_functions *unit, uint64_t address)
{
    uint32_t number = 0;

    for (enum walk walk = WALKED_NAMESPACES; !number && walk <= WALKED_ALL; walk++) {
        walk_to(unit, walk);
        number = range_map_at(&unit->by_address[walk], address);
    }
    return number ? &unit->functions.items[number - 1] : NULL;
}

struct unit_function *unit_function_from(struct unit_functions *unit, Dwarf_Die *origin,
                                         bool is_local)
{
    enum walk deepest = is_local ? WALKED_ALL : WALKED_NAMESPACES;
    uint32_t number = 0;

    for (enum walk walk = WALKED_NAMESPACES; !number && walk <= deepest; walk++) {
        walk_to(unit, walk);
        number = id_map_get(&unit->by_origin, (uintptr_t)origin->addr, walk);
    }
    return number ? &unit->functions.items[number - 1] : NULL;
}

struct call_walk {
    struct inlined_calls *calls;
    const struct code_bounds *bounds;
    const char *reached;
};

static void find_calls(struct call_walk *walk, Dwarf_Die *parent, uint32_t caller, unsigned depth)
{
    struct inlined_calls *calls = walk->calls;
    Dwarf_Die die;

    for (bool more = depth < DIE_MAX_DEPTH && die_first_child(parent, &die);
         more && is_new(&die, &walk->reached); more = die_next_sibling(&die)) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_inlined_subroutine) {
            array_push(&calls->calls, (struct inlined_call){die, caller});

            uint32_t number = (uint32_t)calls->calls.count;

            /* Inner calls go first, and so win the addresses that they share with this one. */
            find_calls(walk, &die, number, depth + 1);
            die_add_ranges(&die, walk->bounds, &calls->innermost, number);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            find_calls(walk, &die, caller, depth + 1);
        }
    }
}

void inlined_calls_read(struct inlined_calls *calls, Dwarf_Die *function,
                        const struct code_bounds *bounds)
{
    struct call_walk walk = {calls, bounds, function->addr};

    inlined_calls_free(calls);
    find_calls(&walk, function, 0, 0);
    range_map_finish(&calls->innermost);
}

void inlined_calls_free(struct inlined_calls *calls)
{
    array_free(&calls->calls);
    range_map_free(&calls->innermost);
}
