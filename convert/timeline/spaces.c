/*
 * The kernel's records go into a tree for each space. Readings of /proc stay beside it, and are
 * consulted at look-up: they fill what the records leave open, confirm a mapping across a gap, and
 * show code that mremap has moved, of which the kernel writes no record.
 */
#include "convert/timeline/spaces.h"

#include "convert/timeline/program_name.h"
#include "convert/timeline/range_tree.h"
#include "format/support/text.h"

/* Each ancestor that was read from /proc may know an address. Nearly always, the first does. */
enum { MAX_ANCESTORS = 16 };

struct version {
    uint64_t from_ns;
    uint32_t root;
};

struct reading {
    uint64_t before_ns, after_ns;
    uint64_t unchanged_until_ns; /* no file had moved since the reading before */
    uint32_t first, count;       /* its mappings, by address */
};

struct space {
    ARRAY(struct version) versions;
    ARRAY(struct reading) readings;
    u64_array changes_ns;
    uint32_t first_era;
    uint32_t edition; /* of the last version; 0 once something else refers to that */
    /* The parent, and when it forked. At the finish: the nearest ancestor with readings. */
    uint32_t ancestor;
    uint64_t forked_ns;
    bool has_mappings;
    runtime_set runtimes;
};

struct spaces {
    struct history *history;
    ARRAY(struct space) list;
    ARRAY(struct mapping) mappings;
    struct range_forest forest;
    uint32_t editions;
};

bool file_is_anonymous(const struct tape_mapping *file)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "[anon",  "[heap]",    "[stack"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(file->path, prefixes[i]))
            return true;
    return !*file->path;
}

struct spaces *spaces_new(struct history *history)
{
    struct spaces *spaces = NEW(struct spaces);

    spaces->history = history;
    array_extend(&spaces->list, 1);
    array_extend(&spaces->mappings, 1);
    return spaces;
}

void spaces_free(struct spaces *spaces)
{
    if (!spaces)
        return;
    array_each (space, &spaces->list) {
        array_free(&space->versions);
        array_free(&space->readings);
        array_free(&space->changes_ns);
    }
    array_free(&spaces->list);
    array_free(&spaces->mappings);
    range_forest_free(&spaces->forest);
    free(spaces);
}

static const struct tape_mapping *file_of(const struct spaces *spaces,
                                          const struct mapping *mapping)
{
    return &spaces->history->files.items[mapping->file];
}

static bool gap_between(const struct spaces *spaces, uint64_t from_ns, uint64_t to_ns)
{
    return gap_within(spaces->history->gaps.items, spaces->history->gaps.count, from_ns, to_ns);
}

static bool is_same_place(const struct mapping *a, const struct mapping *b)
{
    return a->start - a->file_offset == b->start - b->file_offset;
}

/* Whether both put the same code at the addresses that they share. */
static bool same_code(const struct spaces *spaces, const struct mapping *a, const struct mapping *b)
{
    const struct tape_mapping *x = file_of(spaces, a), *y = file_of(spaces, b);

    if (x == y && is_same_place(a, b))
        return true;
    if (file_is_anonymous(x) || file_is_anonymous(y))
        return file_is_anonymous(x) && file_is_anonymous(y);
    if (x->is_copy == y->is_copy && !is_same_place(a, b))
        return false;
    if (x->build_id.size && y->build_id.size)
        return bytes_equal(build_id_bytes(&x->build_id), build_id_bytes(&y->build_id));
    if (x->inode && y->inode)
        return x->inode == y->inode;
    return same_string(x->path, y->path);
}

/* On overlayfs, some kernels give one file another device and inode in /proc than in a record. */
static bool may_be_same_file(const struct spaces *spaces, const struct mapping *a,
                             const struct mapping *b)
{
    const struct tape_mapping *x = file_of(spaces, a), *y = file_of(spaces, b);

    return (x->major != y->major || x->minor != y->minor) && is_same_place(a, b) &&
           bytes_equal(file_name_of(x->path), file_name_of(y->path));
}

static uint32_t latest_root(const struct space *space)
{
    return space->versions.count ? array_last(&space->versions)->root : 0;
}

uint32_t spaces_add(struct spaces *spaces, uint32_t parent, uint64_t time_ns)
{
    struct space *space = array_add(&spaces->list);

    space->ancestor = parent;
    space->forked_ns = time_ns;
    spaces->list.items[parent].edition = 0;
    if (latest_root(&spaces->list.items[parent]))
        array_push(&space->versions, (struct version){0, latest_root(&spaces->list.items[parent])});
    return (uint32_t)spaces->list.count - 1;
}

static uint32_t add_mapping(struct spaces *spaces, struct space *space, struct mapping mapping)
{
    space->has_mappings = true;
    space->runtimes |= runtimes_of_file(file_of(spaces, &mapping)->path);
    array_push(&spaces->mappings, mapping);
    return (uint32_t)spaces->mappings.count - 1;
}

static const struct mapping *read_at_address(const struct spaces *spaces,
                                             const struct reading *reading, uint64_t address)
{
    const struct mapping *seen = &spaces->mappings.items[reading->first];
    size_t after = first_index_where(i, reading->count, seen[i].start > address);

    return after && address - seen[after - 1].start < seen[after - 1].size ? &seen[after - 1]
                                                                           : NULL;
}

/* JIT compilers repeat mappings by the million. A file without a build id may have changed. */
static bool is_repeat(const struct spaces *spaces, const struct space *space,
                      const struct range_node *there, const struct mapping *mapping)
{
    const struct mapping *read =
        space->readings.count
            ? read_at_address(spaces, array_last(&space->readings), mapping->start)
            : NULL;
    const struct mapping *old = &spaces->mappings.items[there->value];
    const struct tape_mapping *file = file_of(spaces, mapping);

    return there->start <= mapping->start && mapping->start + mapping->size <= there->end &&
           old->file == mapping->file && (file->build_id.size || file_is_anonymous(file)) &&
           (!read || same_code(spaces, read, mapping)) && same_code(spaces, old, mapping) &&
           !gap_between(spaces, old->time_ns, mapping->time_ns);
}

/*
 * Where x86-64 kernels load a position-independent program, but for the first 4 GiB, in which it
 * lies if addresses are not randomised.
 */
static bool is_random_program_address(uint64_t address)
{
    return address - UINT64_C(0x555655554000) < UINT64_C(1) << 44;
}

void spaces_map(struct spaces *spaces, uint32_t index, const struct happening *mmap)
{
    struct space *space = &spaces->list.items[index];
    struct mapping mapping = {mmap->start, MIN(mmap->size, UINT64_MAX - mmap->start),
                              mmap->file_offset, mmap->time_ns, mmap->file};
    uint64_t end = mapping.start + mapping.size;
    uint32_t root = latest_root(space);
    const struct range_node *there = range_tree_find(&spaces->forest, root, mapping.start, end);

    if (!mapping.size || (there && is_repeat(spaces, space, there, &mapping)))
        return;
    mapping.is_random_program = !space->has_mappings && !space->ancestor &&
                                !file_is_anonymous(file_of(spaces, &mapping)) &&
                                is_random_program_address(mapping.start);
    /* A mapping that hides nothing joins the last version: its own time says when it counts. */
    if (there || !space->edition) {
        space->edition = ++spaces->editions;
        array_push(&space->versions, (struct version){mapping.time_ns, root});
    }
    array_last(&space->versions)->root =
        range_tree_set(&spaces->forest, root, space->edition, mapping.start, end,
                       add_mapping(spaces, space, mapping));
    array_push(&space->changes_ns, mapping.time_ns);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

void spaces_add_reading(struct spaces *spaces, uint32_t index, const struct tape_process *process)
{
    struct space *space = &spaces->list.items[index];
    struct reading reading = {process->before_ns, process->after_ns, process->unchanged_until_ns,
                              (uint32_t)spaces->mappings.count, (uint32_t)process->mappings.count};

    if (!reading.count)
        return;
    array_each (seen, &process->mappings)
        add_mapping(spaces, space,
                    (struct mapping){seen->start, seen->size, seen->file_offset, reading.before_ns,
                                     history_file(spaces->history, seen)});
    qsort(&spaces->mappings.items[reading.first], reading.count, sizeof(struct mapping),
          compare_starts);
    array_push(&space->readings, reading);
    array_push(&space->changes_ns, reading.after_ns);
    if (reading.unchanged_until_ns)
        array_push(&space->changes_ns, reading.unchanged_until_ns);
}

static uint32_t changes_up_to(const struct space *space, uint64_t time_ns)
{
    const u64_array *changes = &space->changes_ns;

    return (uint32_t)first_index_where(i, changes->count, changes->items[i] > time_ns);
}

/*
 * A space that never changes is what it inherited. So the workers of a forking server share one
 * era, and with it all that is cached of their code. A gap would tell them apart by their births.
 */
static uint32_t first_era_of(const struct spaces *spaces, const struct space *space,
                             struct id_map *era_by_inheritance, uint32_t unused_era)
{
    if (space->changes_ns.count || spaces->history->gaps.count)
        return unused_era;

    const struct space *ancestor = &spaces->list.items[space->ancestor];
    uint32_t root = latest_root(space);
    uint32_t ancestor_era =
        space->ancestor ? ancestor->first_era + changes_up_to(ancestor, space->forked_ns) : 0;

    if (!id_map_get(era_by_inheritance, root, ancestor_era))
        id_map_set(era_by_inheritance, root, ancestor_era, unused_era);
    return id_map_get(era_by_inheritance, root, ancestor_era);
}

void spaces_finish(struct spaces *spaces)
{
    struct id_map era_by_inheritance = {0};
    uint32_t eras = 1;

    array_each (space, &spaces->list) {
        const struct space *parent = &spaces->list.items[space->ancestor];

        array_sort(&space->changes_ns, compare_times);
        space->has_mappings |= parent->has_mappings;
        space->runtimes |= parent->runtimes;
        if (space->ancestor && !parent->readings.count) {
            space->ancestor = parent->ancestor;
            space->forked_ns = parent->forked_ns;
        }
        space->first_era = first_era_of(spaces, space, &era_by_inheritance, eras);
        eras += (uint32_t)space->changes_ns.count + 1;
    }
    id_map_free(&era_by_inheritance);
}

size_t spaces_mapping_bytes(const struct spaces *spaces)
{
    size_t each = sizeof(struct mapping) + sizeof(struct version) + sizeof(uint64_t);

    return spaces->mappings.capacity * each +
           spaces->forest.nodes.capacity * sizeof(struct range_node);
}

size_t spaces_mapping_count(const struct spaces *spaces)
{
    return spaces->mappings.count;
}

const struct mapping *spaces_mapping(const struct spaces *spaces, uint32_t index)
{
    return &spaces->mappings.items[index];
}

/* The kernel's last record for the address up to that time, or NULL. */
static const struct mapping *recorded_at(const struct spaces *spaces, const struct space *space,
                                         uint64_t time_ns, uint64_t address)
{
    const struct version *versions = space->versions.items;
    size_t after = first_index_where(i, space->versions.count, versions[i].from_ns > time_ns);
    const struct range_node *node =
        after ? range_tree_find(&spaces->forest, versions[after - 1].root, address, address + 1)
              : NULL;
    const struct mapping *mapping = node ? &spaces->mappings.items[node->value] : NULL;

    return mapping && mapping->time_ns <= time_ns ? mapping : NULL;
}

struct evidence {
    const struct mapping *mapping; /* the best guess, or NULL */
    bool certain;
};

static struct evidence weigh(const struct spaces *spaces, const struct space *space,
                             uint64_t time_ns, uint64_t address, unsigned depth);

/* What was last known before that time. `readings_before` is how many had been made by then. */
static struct evidence weigh_past(const struct spaces *spaces, const struct space *space,
                                  const struct mapping *recorded, size_t readings_before,
                                  uint64_t time_ns, uint64_t address, unsigned depth)
{
    const struct mapping *read =
        readings_before
            ? read_at_address(spaces, &space->readings.items[readings_before - 1], address)
            : NULL;
    /* No program unloads itself, and one that an unseen exec started would lie elsewhere. */
    bool outlasts_gaps = recorded && recorded->is_random_program && !space->readings.count;
    struct evidence past = {
        recorded, outlasts_gaps || (recorded && !gap_between(spaces, recorded->time_ns, time_ns))};

    if (read && (!recorded || recorded->time_ns < read->time_ns)) {
        if (!past.certain ||
            !(same_code(spaces, recorded, read) || may_be_same_file(spaces, recorded, read)))
            past = (struct evidence){read, !gap_between(spaces, read->time_ns, time_ns)};
    } else if (!readings_before && space->ancestor && depth < MAX_ANCESTORS &&
               (!recorded || recorded->time_ns <= space->forked_ns)) {
        struct evidence inherited = weigh(spaces, &spaces->list.items[space->ancestor],
                                          space->forked_ns, address, depth + 1);

        inherited.certain &= !gap_between(spaces, space->forked_ns, time_ns);
        /* The ancestor may be older than the parent, and lack the parent's own records. */
        if (!recorded || (inherited.mapping && inherited.mapping->time_ns > recorded->time_ns))
            past = inherited;
    }
    return past;
}

static struct evidence weigh(const struct spaces *spaces, const struct space *space,
                             uint64_t time_ns, uint64_t address, unsigned depth)
{
    const struct mapping *recorded = recorded_at(spaces, space, time_ns, address);
    const struct reading *readings = space->readings.items;
    size_t next = first_index_where(i, space->readings.count, readings[i].after_ns > time_ns);
    struct evidence past = weigh_past(spaces, space, recorded, next, time_ns, address, depth);

    /* The next reading speaks for that time too, unless the address was mapped again first. */
    if (next == space->readings.count ||
        recorded_at(spaces, space, readings[next].after_ns, address) != recorded)
        return past;

    const struct mapping *later = read_at_address(spaces, &readings[next], address);

    if (!later || (past.certain && may_be_same_file(spaces, past.mapping, later)))
        return past;
    if (past.mapping && same_code(spaces, past.mapping, later))
        return (struct evidence){past.mapping, true};
    if (gap_between(spaces, time_ns, readings[next].after_ns))
        return past.mapping ? past : (struct evidence){later, false};
    /* A record cannot tell that anonymous memory holds a copy of a file's code. */
    if (past.mapping && past.mapping == recorded && file_is_anonymous(file_of(spaces, recorded)) &&
        file_of(spaces, later)->is_copy)
        return (struct evidence){later, true};
    if (past.certain && time_ns < readings[next].unchanged_until_ns)
        return past;
    /* If both are certain, the code changed without a record, and it is not known when. */
    return (struct evidence){later, !past.certain};
}

uint32_t spaces_mapping_at(const struct spaces *spaces, uint32_t space, uint64_t time_ns,
                           uint64_t address, bool *in_doubt)
{
    struct evidence found = weigh(spaces, &spaces->list.items[space], time_ns, address, 0);

    *in_doubt = !found.certain && (found.mapping || gap_between(spaces, 0, time_ns));
    return found.certain ? (uint32_t)(found.mapping - spaces->mappings.items) : 0;
}

struct era spaces_era_at(const struct spaces *spaces, uint32_t index, uint64_t time_ns)
{
    const struct space *space = &spaces->list.items[index];
    const uint64_t *changes = space->changes_ns.items;
    const struct tape_gap *gaps = spaces->history->gaps.items;
    size_t gap_count = spaces->history->gaps.count;
    size_t change = changes_up_to(space, time_ns);
    size_t gap = first_index_where(i, gap_count, gaps[i].to_ns >= time_ns);
    bool in_gap = gap < gap_count && gaps[gap].from_ns <= time_ns;
    struct era era = {
        .id = (uint64_t)(2 * gap + in_gap) << 32 | (space->first_era + change),
        .from_ns = change ? changes[change - 1] : 0,
        .until_ns = change < space->changes_ns.count ? changes[change] : UINT64_MAX,
    };

    if (in_gap || gap)
        era.from_ns = MAX(era.from_ns, in_gap ? gaps[gap].from_ns : gaps[gap - 1].to_ns + 1);
    if (gap < gap_count)
        era.until_ns = MIN(era.until_ns, in_gap ? gaps[gap].to_ns : gaps[gap].from_ns);
    return era;
}

bool spaces_has_mappings(const struct spaces *spaces, uint32_t space)
{
    return spaces->list.items[space].has_mappings;
}

runtime_set spaces_runtimes(const struct spaces *spaces, uint32_t space)
{
    return spaces->list.items[space].runtimes;
}
