#include "report/writer/page/waits.h"

#include "report/writer/names.h"
#include "report/writer/page/packing.h"
#include "report/writer/quote.h"

/* These go with enum wait_flag. model/data.js has them all as WAIT_FLAGS. */
enum { IS_IDLE = 1 << 3, IS_SAMPLED = 1 << 4, PROFILE_FLAGS = IS_IDLE - 1 };

enum cause_column { KIND, FLAGS, WAKER, WAKER_STACK, CAUSE_COLUMN_END };

static uint32_t waker_number(struct page_waits *waits, const struct profile *profile,
                             const struct wait_facts *wait)
{
    static const char *const others[WAKER_TYPE_END] = {[WAKER_OTHER_PROCESS] = "another process",
                                                       [WAKER_INTERRUPT] = "an interrupt",
                                                       [WAKER_TIMER] = "a timer"};

    if (wait->waker >= WAKER_TYPE_END || !wait->waker_thread)
        return wait->waker < WAKER_TYPE_END && others[wait->waker]
                   ? interner_add(&waits->wakers, string_bytes(others[wait->waker]))
                   : 0;

    struct buffer name = {0};

    buffer_printf(&name, "%s %u", thread_name(profile, wait->waker_thread),
                  profile->threads.items[wait->waker_thread].tid);

    uint32_t number = interner_add(&waits->wakers, buffer_bytes(&name));

    buffer_free(&name);
    return number;
}

static void note_ends(struct page_waits *waits, struct stack_mapper *mapper,
                      const struct wait_stack *parts, uint32_t stack)
{
    uint32_t node = stack_mapper_node(mapper, stack);

    array_extend(&waits->call_ends, (size_t)node + 1);
    array_extend(&waits->own_ends, (size_t)node + 1);
    waits->call_ends.items[node] = stack_mapper_node(mapper, parts->call_part);
    waits->own_ends.items[node] = stack_mapper_node(mapper, parts->own_part);
}

uint32_t page_waits_add(struct page_waits *waits, struct stack_mapper *mapper,
                        const struct wait_stacks *parts, const struct sample *sample)
{
    const struct wait_facts *wait = &sample->wait;
    const uint32_t cause[CAUSE_COLUMN_END] = {
        [KIND] = wait->kind,
        [FLAGS] = (wait->flags & PROFILE_FLAGS) | (wait->idle ? IS_IDLE : 0) |
                  (wait->sampled ? IS_SAMPLED : 0),
        [WAKER] = waker_number(waits, mapper->profile, wait),
        [WAKER_STACK] = stack_mapper_node(mapper, wait->waker_stack),
    };

    note_ends(waits, mapper, &parts->rows.items[sample->stack], sample->stack);
    return interner_add(&waits->causes, (struct bytes){(const uint8_t *)cause, sizeof cause});
}

static uint32_t cause_value(const struct page_waits *waits, size_t number, enum cause_column column)
{
    uint32_t cause[CAUSE_COLUMN_END] = {0};

    if (number)
        memcpy(cause, waits->causes.entries.items[number - 1].data, sizeof cause);
    return cause[column];
}

void page_waits_put(const struct page_waits *waits, struct buffer *columns, json_t *event)
{
    json_t *kinds = json_put(event, "waitKinds", json_array());
    json_t *wakers = json_put(event, "wakers", json_pack("[s]", ""));
    size_t count = waits->causes.entries.count + 1;

    for (enum cause_column column = KIND; column < CAUSE_COLUMN_END; column++)
        put_column(columns, i, count, cause_value(waits, i, column));
    put_column(columns, i, waits->call_ends.count, waits->call_ends.items[i]);
    put_column(columns, i, waits->own_ends.count, waits->own_ends.items[i]);
    for (size_t kind = 0; kind < WAIT_KIND_END; kind++)
        json_push(kinds, json_string(wait_kind_names[kind]));
    for (uint32_t id = 1; id <= waits->wakers.entries.count; id++)
        json_push(wakers, name_json(interner_text(&waits->wakers, id)));
}

void page_waits_free(struct page_waits *waits)
{
    interner_free(&waits->causes);
    interner_free(&waits->wakers);
    array_free(&waits->call_ends);
    array_free(&waits->own_ends);
}
