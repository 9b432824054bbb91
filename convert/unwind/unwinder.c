#include "convert/unwind/unwinder.h"

#include "convert/unwind/tables.h"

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
    array_each (learned, &unwinder->learned)
        memo_hand_in(learned->memo, &learned->draft);
    array_free(&unwinder->learned);
    id_map_free(&unwinder->learned_by_image);
    array_free(&unwinder->rules);
    id_map_free(&unwinder->memo_by_rule);
    interner_free(&unwinder->rows);
    array_free(&unwinder->memos);
    array_free(&unwinder->row_numbers);
    array_free(&unwinder->roles);
    free(unwinder);
}

static uint32_t *slot_for(u32_array *by_location, const struct code_site *site)
{
    array_extend(by_location, (size_t)site->location + 1);
    return &by_location->items[site->location];
}

static uint32_t memo_of(struct unwinder *unwinder, const struct frame_rule *rule)
{
    uint32_t words[3];

    _Static_assert(sizeof *rule == sizeof words, "a rule is the key of an id_map");
    memcpy(words, rule, sizeof words);

    uint64_t key = words[0] | (uint64_t)words[1] << 32;
    uint32_t memo = id_map_get(&unwinder->memo_by_rule, key, words[2]);

    if (!memo) {
        array_push(&unwinder->rules, *rule);
        memo = (uint32_t)unwinder->rules.count;
        id_map_set(&unwinder->memo_by_rule, key, words[2], memo);
    }
    return memo;
}

static struct learned_rules *learned_of(struct unwinder *unwinder, struct image *image)
{
    uint32_t number = id_map_get(&unwinder->learned_by_image, (uintptr_t)image, 0);

    if (!number) {
        array_add(&unwinder->learned)->memo = unwind_tables_rules(unwinder->tables, image);
        number = (uint32_t)unwinder->learned.count;
        id_map_set(&unwinder->learned_by_image, (uintptr_t)image, 0, number);
    }
    return &unwinder->learned.items[number - 1];
}

static struct frame_rule rule_for(struct unwinder *unwinder, const struct machine *machine,
                                  const struct code_site *site)
{
    struct learned_rules *learned =
        site->kind == SITE_IMAGE ? learned_of(unwinder, site->image) : NULL;
    const struct frame_rule *known =
        learned ? memo_recall(learned->memo, site->address).item : NULL;
    struct rule_draft draft;

    if (known)
        return *known;
    rule_draft_for_site(&draft, unwinder->tables, machine, site);
    if (learned && memo_is_kept(learned->memo))
        memo_draft_answer(&learned->draft, site->address, bytes_of(draft.rule));
    return draft.rule;
}

void unwinder_learn(struct unwinder *unwinder, const struct machine *machine,
                    struct code_site *site)
{
    uint32_t *memo = slot_for(&unwinder->memos, site);

    /* The rule for generated code also depends on the flags of its process. */
    if (!*memo || site->kind != SITE_IMAGE) {
        struct frame_rule rule = rule_for(unwinder, machine, site);

        *memo = memo_of(unwinder, &rule);
    }
    site->memo = *memo;
}

const struct cfi_row *unwinder_row(struct unwinder *unwinder, const struct machine *machine,
                                   const struct code_site *site)
{
    uint32_t *number = slot_for(&unwinder->row_numbers, site);

    if (!*number) {
        struct rule_draft draft = {0};

        rule_draft_for_site(&draft, unwinder->tables, machine, site);
        *number = interner_add(&unwinder->rows,
                               (struct bytes){(const uint8_t *)&draft.row, sizeof draft.row});
    }
    return (const struct cfi_row *)unwinder->rows.entries.items[*number - 1].data;
}

enum code_role unwinder_code_role(struct unwinder *unwinder, const struct code_site *site)
{
    if (site->kind != SITE_IMAGE)
        return ROLE_OTHER;

    uint32_t *role = slot_for(&unwinder->roles, site);

    if (!*role)
        *role = code_role_at(unwinder->tables, site->image, site->address);
    return *role;
}

bool unwinder_reached_start(struct unwinder *unwinder, struct code_finder *finder, uint64_t last,
                            uint64_t callee)
{
    return callee &&
           (unwinder_code_role(unwinder, finder->find(finder, last)) == ROLE_THREAD_START ||
            unwinder_code_role(unwinder, finder->find(finder, callee)) == ROLE_MAIN);
}

bool unwinder_leaf_may_lack_frame(const struct code_site *leaf, uint64_t return_address,
                                  struct code_finder *finder)
{
    struct image *image = leaf->image;
    const struct jit_code *code = leaf->code;
    struct image_symbol symbol;
    bool named = image && image_symbol_at(image, leaf->address, &symbol);

    if (!finder->holds_code(finder, return_address - 1))
        return false;

    const struct code_site *caller = finder->find(finder, return_address - 1);

    /* After a call, the link register points back into the function itself. */
    if (named && caller->image == image && caller->address - symbol.start < symbol.size)
        return false;
    return !code || caller->code != code;
}
