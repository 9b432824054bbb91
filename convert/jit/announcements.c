#include "convert/jit/announcements.h"

#include <stdatomic.h>

#include "convert/jit/code_index.h"
#include "format/support/units.h"

/* How long code may wait in the queue of a runtime that ANNOUNCES_SOON. It is usually far less. */
#define QUEUE_DELAY_NS NS_PER_S

const struct jit_placement ambiguous_placement;

struct announcements {
    struct code_index index;
    enum bundle_file_kind kind;
    enum announcing announces;
    /* What samples have shown of a runtime that is not known. */
    _Atomic uint64_t longest_delay_ns;
    atomic_bool runs_announced_code;
};

/* An entry came after the snapshot before, and counts until the one after. */
static void date_snapshot(struct jit_source *snapshot, struct jit_source *earlier)
{
    array_each (placement, &snapshot->placements) {
        placement->after_ns = earlier ? earlier->about.time_ns : 0;
        placement->by_ns = snapshot->about.time_ns;
        placement->unwatched_ns = UINT64_MAX;
    }
    if (earlier)
        array_each (placement, &earlier->placements)
            placement->gone_ns = snapshot->about.time_ns;
}

/* What was written just before a file was started again may never have been seen. */
static void end_watch(struct jit_source *earlier, const struct jit_source *file)
{
    array_each (placement, &earlier->placements)
        placement->unwatched_ns = MIN(placement->unwatched_ns, file->began_after_ns);
}

struct announcements *announcements_new(struct jit_source *files, size_t count,
                                        enum bundle_file_kind kind)
{
    struct announcements *announcements = NULL;
    struct jit_source *earlier = NULL;

    for (struct jit_source *file = files; file < files + count; file++) {
        if (file->about.kind != kind)
            continue;
        announcements = announcements ?: NEW(struct announcements);
        announcements->kind = kind;
        if (kind == BUNDLE_JVM_MAP)
            date_snapshot(file, earlier);
        else if (earlier)
            end_watch(earlier, file);
        array_each (placement, &file->placements)
            if (placement->code.runtime)
                announcements->announces = placement->code.runtime->announces;
        code_index_add(&announcements->index, file);
        earlier = file;
    }
    if (announcements)
        code_index_finish(&announcements->index);
    return announcements;
}

void announcements_free(struct announcements *announcements)
{
    if (announcements)
        code_index_free(&announcements->index);
    free(announcements);
}

bool announcements_need_samples(const struct announcements *announcements)
{
    return announcements && announcements->announces == ANNOUNCES_UNKNOWN &&
           announcements->index.reuses_addresses;
}

void announcements_see_sample(struct announcements *announcements, uint64_t time_ns,
                              uint64_t address)
{
    if (!announcements_need_samples(announcements))
        return;

    struct code_neighbours near = code_index_find(&announcements->index, time_ns, address,
                                                  &(struct jit_period){0, UINT64_MAX});

    if (near.current && !near.rival && !announcements->runs_announced_code)
        announcements->runs_announced_code = true;
    if (near.current || !near.next || time_ns >= near.next->after_ns)
        return;

    uint64_t delay_ns = near.next->by_ns - time_ns, longest_ns = announcements->longest_delay_ns;

    while (delay_ns > longest_ns &&
           !atomic_compare_exchange_weak(&announcements->longest_delay_ns, &longest_ns, delay_ns))
        continue;
}

/* How long code may have run before it was announced. */
static uint64_t possible_delay_ns(const struct announcements *announcements)
{
    uint64_t seen_ns = MIN(announcements->longest_delay_ns, INT64_MAX);

    if (announcements->kind == BUNDLE_JVM_MAP)
        return 0;
    if (announcements->announces == ANNOUNCES_SOON)
        return QUEUE_DELAY_NS;
    /* It seems to announce code only when it is done with it, which may be at any time. */
    if (seen_ns && !announcements->runs_announced_code)
        return UINT64_MAX;
    /* Only the first function at each address shows its delay, so others get a margin. */
    return seen_ns + seen_ns / 2;
}

static bool may_have_run(const struct announcements *announcements,
                         const struct jit_placement *placement, uint64_t time_ns,
                         struct jit_period *holds)
{
    uint64_t delay_ns =
        placement->is_punctual ? 0 : MIN(possible_delay_ns(announcements), placement->after_ns);

    return jit_period_is_past(holds, time_ns, placement->after_ns - delay_ns);
}

/*
 * Whether code that runs where nothing is announced yet is what comes there first, however much
 * later: maps are often buffered. Where a runtime is punctual, it is code that it never announces.
 */
static bool first_code_counts_backwards(const struct announcements *announcements)
{
    if (announcements->kind == BUNDLE_PERF_MAP)
        return announcements->announces != ANNOUNCES_FIRST;
    return announcements->kind == BUNDLE_JITDUMP && announcements->announces == ANNOUNCES_SOON;
}

struct announced announcements_find(const struct announcements *announcements, uint64_t time_ns,
                                    uint64_t address, struct jit_period *holds)
{
    if (!announcements)
        return (struct announced){0};

    const struct code_index *index = &announcements->index;
    struct code_neighbours near = code_index_find(index, time_ns, address, holds);
    struct announced found = {near.current ?: near.next, !near.current};

    if (!found.placement || (found.only_later && !first_code_counts_backwards(announcements) &&
                             !jit_period_is_past(holds, time_ns, near.next->after_ns)))
        return (struct announced){0};
    if (near.rival && may_have_run(announcements, near.rival, time_ns, holds))
        found.placement = &ambiguous_placement;
    /* Missing lines can have replaced the code only if the runtime ever does that. */
    if (near.current && index->reuses_addresses &&
        jit_period_is_past(holds, time_ns, near.current->unwatched_ns))
        found.placement = &ambiguous_placement;
    return found;
}
