#include "convert/unwind/unwinder.h"

struct unwinder *unwinder_new(struct unwind_tables *tables)
{
    struct unwinder *unwinder = NEW(struct unwinder);

    unwinder->tables = tables;
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    array_free(&unwinder->rules);
    interner_free(&unwinder->rule_numbers);
    interner_free(&unwinder->rows);
    id_map_free(&unwinder->memos);
    id_map_free(&unwinder->roles);
    free(unwinder);
}

static uint32_t compile_memo(struct unwinder *unwinder, const struct machine *machine,
                             const struct code_site *site)
{
    struct rule_draft draft;

    rule_draft_for_site(&draft, unwinder->tables, machine, site);
    if (draft.rule.step != STEP_END && draft.rule.step != STEP_FRAME_POINTER)
        draft.rule.row = interner_add(
            &unwinder->rows, (struct bytes){(const uint8_t *)&draft.row, sizeof draft.row});

    uint32_t memo = interner_add(&unwinder->rule_numbers,
                                 (struct bytes){(const uint8_t *)&draft.rule, sizeof draft.rule});

    if (memo > unwinder->rules.count)
        array_push(&unwinder->rules, draft.rule);
    return memo;
}

/* An image and an address make a key of an id_map only if the address is small, as nearly all are.
 */
static bool has_key(const struct code_site *site)
{
    return site->kind == SITE_IMAGE && site->address <= UINT32_MAX;
}

static uint32_t recall(const struct id_map *map, const struct code_site *site)
{
    return has_key(site) ? id_map_get(map, (uintptr_t)site->image, (uint32_t)site->address) : 0;
}

static uint32_t remember(struct id_map *map, const struct code_site *site, uint32_t value)
{
    if (has_key(site))
        id_map_set(map, (uintptr_t)site->image, (uint32_t)site->address, value);
    return value;
}

void unwinder_learn(struct unwinder *unwinder, const struct machine *machine,
                    struct code_site *site)
{
    site->memo = recall(&unwinder->memos, site);
    if (!site->memo)
        site->memo = remember(&unwinder->memos, site, compile_memo(unwinder, machine, site));
}

enum code_role unwinder_code_role(struct unwinder *unwinder, const struct code_site *site)
{
    if (site->kind != SITE_IMAGE)
        return ROLE_OTHER;

    uint32_t role = recall(&unwinder->roles, site);

    return role ? role
                : remember(&unwinder->roles, site,
                           code_role_at(unwinder->tables, site->image, site->address));
}

bool unwinder_leaf_may_lack_frame(const struct code_site *leaf, uint64_t return_address,
                                  struct code_finder *finder)
{
    struct image *image = leaf->image;
    struct image_symbol symbol;
    bool named = image_symbol_at(image, leaf->address, &symbol);
    const struct code_site *caller = finder->find(finder, return_address - 1);

    /* After a call, the link register points back into the function itself. */
    if (named && caller->image == image && caller->address - symbol.start < symbol.size)
        return false;
    return caller->kind != SITE_UNMAPPED;
}
