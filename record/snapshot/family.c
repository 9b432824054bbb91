#include "record/snapshot/family.h"

enum { MAX_GENERATIONS_UNSEEN = 8 };

static struct cpu_time plus(struct cpu_time a, struct cpu_time b)
{
    return (struct cpu_time){a.user_ns + b.user_ns, a.system_ns + b.system_ns};
}

void family_free(struct family *family)
{
    array_free(&family->members);
    id_map_free(&family->by_pid);
}

static struct family_member *find(const struct family *family, uint32_t pid)
{
    uint32_t link = id_map_get(&family->by_pid, pid, 0);

    return link ? &family->members.items[link - 1] : NULL;
}

bool family_has(const struct family *family, const struct process_stat *process)
{
    const struct family_member *member = find(family, process->pid);

    return member && member->stat.start_ticks == process->start_ticks;
}

static int compare_ages(const void *a, const void *b)
{
    const struct process_stat *first = a, *second = b;

    if (first->start_ticks != second->start_ticks)
        return COMPARE(first->start_ticks, second->start_ticks);
    return COMPARE(first->pid, second->pid);
}

void family_add(struct family *family, const struct process_stat *table, size_t count)
{
    struct process_stat *by_age = memory_copy(table, count * sizeof *table);

    qsort(by_age, count, sizeof *by_age, compare_ages);
    for (const struct process_stat *process = by_age; process < by_age + count; process++) {
        if (family_has(family, process))
            continue;
        array_push(&family->members, (struct family_member){*process});
        id_map_set(&family->by_pid, process->pid, 0, (uint32_t)family->members.count);
        family->charged = plus(family->charged, plus(process->own, process->children));
    }
    free(by_age);
}

bool family_adopt_descendant(struct family *family, const struct process_stat *process)
{
    struct process_stat line[MAX_GENERATIONS_UNSEEN + 1] = {*process};

    for (size_t count = 0; count < MAX_GENERATIONS_UNSEEN; count++) {
        if (family_has(family, &line[count])) {
            family_add(family, line, count);
            return true;
        }
        if (!proc_read_stat(line[count].parent_pid, &line[count + 1]) ||
            line[count + 1].start_ticks > line[count].start_ticks)
            return false;
    }
    return false;
}

static bool is_member(const void *family, const struct process_stat *process)
{
    return family_has(family, process);
}

void family_adopt_all(struct family *family)
{
    process_stat_array table = {0};

    process_table_read(&table);
    process_table_keep_families(&table, is_member, family);
    family_add(family, table.items, table.count);
    array_free(&table);
}

static void pay(struct cpu_time *debt, struct cpu_time *gain)
{
    struct cpu_time left = cpu_time_minus(*gain, *debt);

    *debt = cpu_time_minus(*debt, *gain);
    *gain = left;
}

/*
 * A parent that waits for its child gains all the child's time, some of which is counted already.
 * That may show one reading late; or never, if the parent does not wait.
 */
static void charge(struct family *family, struct family_member *member,
                   const struct process_stat *now)
{
    struct cpu_time gain = cpu_time_minus(now->children, member->stat.children);

    pay(&member->owed_earlier, &gain);
    pay(&member->owed, &gain);
    member->owed_earlier = member->owed;
    member->owed = (struct cpu_time){0};
    family->charged = plus(family->charged, plus(gain, cpu_time_minus(now->own, member->stat.own)));
    member->stat = *now;
}

static void bequeath(const struct family *family, const struct family_member *member)
{
    struct family_member *parent = find(family, member->stat.parent_pid);

    if (parent)
        parent->owed = plus(plus(parent->owed, plus(member->owed, member->owed_earlier)),
                            plus(member->stat.own, member->stat.children));
}

void family_update(struct family *family, stat_reader *read_stat, const void *context)
{
    struct family_member *members = family->members.items;
    size_t count = family->members.count;
    struct process_stat *readings = memory_zeroed(count + 1, sizeof *readings);

    for (size_t i = 0; i < count; i++)
        members[i].gone = !read_stat(context, members[i].stat.pid, &readings[i]) ||
                          readings[i].start_ticks != members[i].stat.start_ticks;
    for (size_t i = count; i-- > 0;)
        if (members[i].gone)
            bequeath(family, &members[i]);
    id_map_free(&family->by_pid);
    family->members.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (members[i].gone)
            continue;
        charge(family, &members[i], &readings[i]);
        members[family->members.count++] = members[i];
        id_map_set(&family->by_pid, readings[i].pid, 0, (uint32_t)family->members.count);
    }
    free(readings);
}
