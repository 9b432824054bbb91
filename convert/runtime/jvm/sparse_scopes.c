#include "convert/runtime/jvm/sparse_scopes.h"

#include <elf.h>

#include "convert/runtime/jvm/hotspot_code.h"
#include "format/profile.h"

/* A full table has other places among its first few. A longer search is no longer about one loop.
 */
enum { RANGES_TO_JUDGE_BY = 16, MAX_SEARCH_STEPS = 2000, MAX_SEARCH_BRANCHES = 64 };

/* "test %eax, (POLLING PAGE)" */
static bool is_poll(struct bytes code, uint64_t at)
{
    at += at < code.size && code.data[at] == 0x41;
    return at + 1 < code.size && code.data[at] == 0x85 && code.data[at + 1] < 8;
}

static bool is_sparse(const struct jit_code *code)
{
    const struct jit_scopes *scopes = code->scopes;

    if (scopes->machine != EM_X86_64 || hotspot_code_notes(code).kind != JVM_COMPILED_METHOD)
        return false;
    for (size_t i = 0; i < MIN(scopes->ranges.count, RANGES_TO_JUDGE_BY); i++)
        if (!frame_map_in_call(hotspot_code_frames(code), scopes->ranges.items[i].end) &&
            !is_poll(code->code, scopes->ranges.items[i].end))
            return false;
    return true;
}

/* Lists the chain from the outermost frame on, and returns its depth. */
static size_t list_chain(const struct jit_scopes *scopes, uint32_t scope, uint32_t *chain)
{
    size_t depth = 0;

    for (uint32_t one = scope; one; one = scopes->scopes.items[one - 1].outer)
        if (++depth > PROFILE_MAX_INLINE_DEPTH)
            return 0;
    for (size_t i = depth; i--; scope = scopes->scopes.items[scope - 1].outer)
        chain[i] = scope;
    return depth;
}

/* The innermost frame of `scope` that `other` is in too, though perhaps at another line. */
static uint32_t shared_scope(const struct jit_scopes *scopes, uint32_t scope, uint32_t other)
{
    uint32_t own[PROFILE_MAX_INLINE_DEPTH], others[PROFILE_MAX_INLINE_DEPTH], shared = 0;
    size_t own_depth = list_chain(scopes, scope, own), depth = list_chain(scopes, other, others);

    for (size_t i = 0; i < own_depth; i++) {
        const struct jit_scope *a = &scopes->scopes.items[own[i] - 1];
        const struct jit_scope *b = i < depth ? &scopes->scopes.items[others[i] - 1] : NULL;

        if (i && (!b || a->method != b->method))
            break;
        shared = own[i];
        if (!b || a->bytecode_index != b->bytecode_index)
            break;
    }
    return shared;
}

/* Follows all branches from one instruction, and ends each path at the next call or poll. */
struct search {
    uint32_t starts[MAX_SEARCH_BRANCHES];
    size_t start_count;
    const struct jit_range *poll; /* the first that was met */
    bool came_back, met_goal;
};

static void add_start(struct search *search, uint64_t offset)
{
    for (size_t i = 1; i < search->start_count; i++)
        if (search->starts[i] == offset)
            return;
    if (search->start_count < MAX_SEARCH_BRANCHES && offset <= UINT32_MAX)
        search->starts[search->start_count++] = (uint32_t)offset;
}

static struct search search_from(const struct jit_code *code, uint64_t start, uint64_t goal)
{
    struct search search = {0};
    struct x86_instruction step;
    size_t steps = 0;

    add_start(&search, start);
    for (size_t i = 0; i < search.start_count; i++)
        for (uint64_t at = search.starts[i];
             steps++ < MAX_SEARCH_STEPS && x86_decode(code->code, at, &step); at += step.size) {
            const struct jit_range *poll =
                is_poll(code->code, at) && steps > 1 ? hotspot_code_place_at(code, at) : NULL;

            search.met_goal |= at == goal;
            search.came_back |= at == start && steps > 1;
            search.poll = search.poll ?: poll;
            if (poll || (at == start && steps > 1) ||
                (step.effect == X86_CALL && hotspot_code_place_at(code, at + step.size)))
                break;
            if (step.is_direct && step.effect != X86_CALL)
                add_start(&search, at + step.size + (uint64_t)step.offset);
            if (step.effect == X86_JUMP || step.effect == X86_STOP)
                break;
        }
    return search;
}

/*
 * A loop without calls has a poll, with the scope of the method that the loop is written in. The
 * poll of a counted loop may stand just after it, and is then in no loop of its own.
 */
static uint32_t scope_of_loop(const struct jit_code *code, uint64_t offset)
{
    struct search onwards = search_from(code, offset, offset);

    if (!onwards.poll)
        return 0;

    struct search from_poll = search_from(code, onwards.poll->end, offset);

    return from_poll.met_goal || (onwards.came_back && !from_poll.came_back) ? onwards.poll->scope
                                                                             : 0;
}

uint32_t hotspot_scope_at(const struct jit_code *code, uint64_t offset, size_t range)
{
    const struct jit_range *ranges = code->scopes->ranges.items;
    bool has_next = range < code->scopes->ranges.count;
    uint32_t next = has_next ? ranges[range].scope : 0;

    /* A caller is looked up by the last byte of its call. */
    if (!is_sparse(code) || (has_next && offset + 1 == ranges[range].end &&
                             frame_map_in_call(hotspot_code_frames(code), offset + 1)))
        return next;

    bool is_in_call = frame_map_in_call(hotspot_code_frames(code), offset + 1);

    return scope_of_loop(code, offset + is_in_call)
               ?: shared_scope(code->scopes, next, range ? ranges[range - 1].scope : 0);
}
