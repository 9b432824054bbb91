#include "convert/names/dwarf/qualified_name.h"

#include <dwarf.h>

#include "format/demangle/demangle.h"
#include "format/support/text.h"

void die_children_free(struct die_children *children)
{
    array_each (list, &children->lists)
        array_free(list);
    array_free(&children->lists);
    id_map_free(&children->by_parent);
}

static die_array children_of(struct die_children *children, Dwarf_Die *parent)
{
    uint32_t number = id_map_get(&children->by_parent, (uintptr_t)parent->addr, 0);
    die_array list = {0};
    Dwarf_Die die;

    if (number)
        return children->lists.items[number - 1];
    for (bool more = die_first_child(parent, &die); more; more = die_next_sibling(&die))
        array_push(&list, die);
    array_push(&children->lists, list);
    id_map_set(&children->by_parent, (uintptr_t)parent->addr, 0, (uint32_t)children->lists.count);
    return list;
}

/* The entries around `die`, outermost first, without the unit itself. */
static void find_ancestors(struct die_children *children, Dwarf_Die *die, die_array *ancestors)
{
    Dwarf_Die scope;

    if (!dwarf_diecu(die, &scope, NULL, NULL))
        return;
    while (ancestors->count < DIE_MAX_DEPTH) {
        die_array list = children_of(children, &scope);
        size_t count = first_index_where(i, list.count, list.items[i].addr > die->addr);

        if (!count || list.items[count - 1].addr == die->addr)
            return;
        scope = list.items[count - 1];
        array_push(ancestors, scope);
    }
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (unsigned hops = 0; hops < DIE_MAX_HOPS && die_to_declaration(&die);)
        hops++;
    return die;
}

const char *die_mangled_name(Dwarf_Die *die)
{
    const char *name =
        die_string(die, DW_AT_linkage_name) ?: die_string(die, DW_AT_MIPS_linkage_name);

    return name && symbol_is_mangled(name) ? name : NULL;
}

static const char *scope_name(Dwarf_Die *scope, Dwarf_Die *member)
{
    const char *name = die_string(scope, DW_AT_name);

    if (name)
        return name;
    if (dwarf_tag(scope) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return starts_with(or_empty(die_string(member, DW_AT_name)), "operator()") ? "{lambda}"
                                                                               : "{unnamed type}";
}

static bool put_scopes(struct die_children *children, Dwarf_Die *function, unsigned hops,
                       struct buffer *out)
{
    Dwarf_Die declaration = declaration_of(*function);
    die_array ancestors = {0};
    size_t first = 0;
    bool is_local = false;

    find_ancestors(children, &declaration, &ancestors);
    /* The innermost function around it has a full name of its own. */
    for (size_t i = 0; i < ancestors.count; i++)
        if (dwarf_tag(&ancestors.items[i]) == DW_TAG_subprogram)
            first = i;
    for (size_t i = first; i < ancestors.count; i++) {
        Dwarf_Die *scope = &ancestors.items[i];
        int tag = dwarf_tag(scope);
        const char *mangled = tag == DW_TAG_subprogram ? die_mangled_name(scope) : NULL;

        if (tag == DW_TAG_lexical_block)
            continue;
        if (tag == DW_TAG_subprogram && !mangled && hops < DIE_MAX_HOPS)
            put_scopes(children, scope, hops + 1, out);
        if (mangled)
            demangle(mangled, out);
        else
            buffer_put_string(out,
                              scope_name(scope, i + 1 < ancestors.count ? scope + 1 : function));
        buffer_put_string(out, "::");
        is_local |= tag == DW_TAG_subprogram || !dwarf_hasattr(scope, DW_AT_name);
    }
    array_free(&ancestors);
    return is_local;
}

bool put_qualifiers(struct die_children *children, Dwarf_Die *function, struct buffer *out)
{
    return put_scopes(children, function, 0, out);
}
