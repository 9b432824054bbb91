#include "report/select/idle_waits.h"

enum {
    MIN_POOL_THREADS = 3,
    MIN_HOME_WAITS = 3,
    MIN_HOME_PERCENT = 10, /* of the thread's blocked time */
    ONLY_SLEEPS_PERCENT = 99,
};

struct idle_place {
    uint32_t thread; /* an index */
    uint32_t place, depth;
    enum wait_habit habit;
    uint64_t waits, ns, answered_ns;
    bool held_at_start, held_at_end, never_moved, is_idle;
};

struct idle_thread {
    uint32_t process;
    uint32_t home; /* 1 + an index, or 0 */
    uint64_t blocked_ns;
    bool wakes;
};

static uint32_t thread_index(struct idle_waits *idle, uint32_t thread)
{
    if (!id_map_get(&idle->thread_by_key, thread, 0)) {
        array_add(&idle->threads);
        id_map_set(&idle->thread_by_key, thread, 0, (uint32_t)idle->threads.count);
    }
    return id_map_get(&idle->thread_by_key, thread, 0) - 1;
}

static uint64_t key_of(uint32_t thread, uint32_t place)
{
    return (uint64_t)thread << 32 | place;
}

void idle_waits_see(struct idle_waits *idle, const struct blocked_time *time)
{
    uint32_t thread = thread_index(idle, time->thread);
    uint64_t key = key_of(time->thread, time->place);

    idle->threads.items[thread].process = time->process;
    idle->threads.items[thread].blocked_ns += time->ns;
    if (time->waker && time->was_answered) {
        uint32_t waker = thread_index(idle, time->waker);

        idle->threads.items[waker].wakes = true;
    }
    if (time->habit == HABIT_NEVER_IDLE)
        return;
    if (!id_map_get(&idle->place_by_key, key, time->habit)) {
        array_push(&idle->places,
                   (struct idle_place){thread, time->place, time->depth, time->habit});
        id_map_set(&idle->place_by_key, key, time->habit, (uint32_t)idle->places.count);
    }

    struct idle_place *place =
        &idle->places.items[id_map_get(&idle->place_by_key, key, time->habit) - 1];

    place->ns += time->ns;
    place->waits++;
    place->answered_ns += time->was_answered ? time->ns : 0;
    place->held_at_start |= time->began_earlier;
    place->held_at_end |= time->is_open;
    place->never_moved |= time->began_earlier && time->is_open;
}

static bool reaches_percent(uint64_t part, uint64_t whole, unsigned percent)
{
    return (double)part * 100 >= (double)whole * percent;
}

static void find_homes(struct idle_waits *idle)
{
    array_each (place, &idle->places) {
        struct idle_thread *thread = &idle->threads.items[place->thread];
        const struct idle_place *home = thread->home ? &idle->places.items[thread->home - 1] : NULL;

        if ((place->waits >= MIN_HOME_WAITS ||
             reaches_percent(place->ns, thread->blocked_ns, MIN_HOME_PERCENT)) &&
            (!home || place->depth < home->depth ||
             (place->depth == home->depth && place->ns > home->ns)))
            thread->home = (uint32_t)(place - idle->places.items) + 1;
    }
}

static void count(struct id_map *counts, uint64_t key)
{
    id_map_set(counts, key, 0, id_map_get(counts, key, 0) + 1);
}

static bool is_idle_home(const struct idle_place *home, const struct idle_thread *thread,
                         uint32_t neighbours, uint32_t threads_in_process)
{
    bool in_pool = neighbours >= MIN_POOL_THREADS;
    bool seldom_answered = !reaches_percent(home->answered_ns, home->ns, 50);

    /* Without a stack, nothing tells a worker from a thread that is held up now and then. */
    if (!home->depth)
        return home->never_moved;
    switch (home->habit) {
    case HABIT_LISTENS:
        return true;
    case HABIT_PARKS:
        return in_pool || seldom_answered || (home->held_at_start && home->held_at_end);
    case HABIT_POLLS:
        return seldom_answered;
    case HABIT_SLEEPS:
        return home->never_moved ||
               (seldom_answered && threads_in_process > 1 && !thread->wakes &&
                reaches_percent(home->ns, thread->blocked_ns, ONLY_SLEEPS_PERCENT));
    case HABIT_REAPS:
        return home->never_moved;
    default:
        return in_pool && home->never_moved;
    }
}

void idle_waits_judge(struct idle_waits *idle)
{
    struct id_map threads_by_home = {0}, threads_by_process = {0};

    find_homes(idle);
    array_each (thread, &idle->threads) {
        count(&threads_by_process, thread->process);
        if (thread->home)
            count(&threads_by_home, idle->places.items[thread->home - 1].place);
    }
    array_each (thread, &idle->threads) {
        struct idle_place *home = thread->home ? &idle->places.items[thread->home - 1] : NULL;

        if (home)
            home->is_idle = is_idle_home(home, thread, id_map_get(&threads_by_home, home->place, 0),
                                         id_map_get(&threads_by_process, thread->process, 0));
    }
    id_map_free(&threads_by_home);
    id_map_free(&threads_by_process);
}

bool idle_waits_has(const struct idle_waits *idle, uint32_t thread, uint32_t place,
                    enum wait_habit habit)
{
    uint32_t number = id_map_get(&idle->place_by_key, key_of(thread, place), habit);

    return number && idle->places.items[number - 1].is_idle;
}

void idle_waits_free(struct idle_waits *idle)
{
    array_free(&idle->places);
    array_free(&idle->threads);
    id_map_free(&idle->place_by_key);
    id_map_free(&idle->thread_by_key);
}
