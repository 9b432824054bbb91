#include "report/select/wait_stacks.h"

#include <ctype.h>

#include "format/support/text.h"
#include "report/source/lookup.h"

enum mark {
    /* A function passes these on to all that it calls. */
    TAKES_LOCK = 1 << 0,
    SLEEPS = 1 << 1,
    JOINS = 1 << 2,
    IS_NO_ANSWER = 1 << 3,
    HAS_OWN_CODE = 1 << 4,
    HAS_LANGUAGE = 1 << 5,
    AWAITS = 1 << 6, /* Python builds its condition variables on locks */
    IS_INCOMPLETE = 1 << 7,
    INHERITED = (1 << 8) - 1,
    /* These are of the last frame alone. */
    IS_KERNEL = 1 << 8,
    IS_MARKER = 1 << 9,
    IS_OWN_CODE = 1 << 10,
};

struct wait_function {
    struct wait_cause cause;
    uint16_t marks;
};

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (starts_with(text, prefixes[i]))
            return true;
    return false;
}

/* The code through which every program waits says nothing of why this one does. */
static bool is_plumbing(const struct profile *profile, const struct profile_function *function)
{
    const struct profile_image *image = &profile->images.items[function->image];
    const char *path = profile->files.items[function->file].path;
    static const char *const images[] = {"libc.so",    "libc-2.",   "libpthread", "librt.so",
                                         "ld-",        "libstdc++", "libc++",     "libgcc_s",
                                         "libgomp.so", "libjvm.so", "libjava.so", "libjli.so",
                                         "libnio.so",  "libnet.so", "libpython",  "libcoreclr"};
    static const char *const scopes[] = {"std::",    "core::",    "__gthread", "java.",
                                         "jdk.",     "sun.",      "runtime.",  "runtime/",
                                         "sync.",    "syscall.",  "internal/", "System.",
                                         "pthread_", "__pthread", "__lll_",    "__futex"};

    if (function->role == FUNCTION_OF_LANGUAGE && strstr(path, "/lib/python3"))
        return !strstr(path, "-packages/");
    return function->role == FUNCTION_OF_INTERPRETER || image->kind == IMAGE_VDSO ||
           image->kind == IMAGE_UNKNOWN || starts_with_any(image->name, images, COUNT_OF(images)) ||
           starts_with_any(profile_function_plain_name(function), scopes, COUNT_OF(scopes));
}

/* Without its scopes, parameters and template arguments. */
static struct bytes last_name(const char *name)
{
    size_t end = strcspn(name, "(< "), start = end;

    while (start && !strchr(":.", name[start - 1]))
        start--;
    return (struct bytes){(const uint8_t *)name + start, end - start};
}

/* As a word of a name in any style: take_lock and LockAcquire, but not clock or unlock. */
static bool has_word(struct bytes name, const char *word)
{
    size_t length = strlen(word);

    for (size_t i = 0; i + length <= name.size; i++)
        if (strncasecmp((const char *)name.data + i, word, length) == 0 &&
            (!i || name.data[i - 1] == '_' || isupper(name.data[i])) &&
            (i + length == name.size || !islower(name.data[i + length])))
            return true;
    return false;
}

static bool is_no_answer(const char *kernel_function)
{
    static const char *const names[] = {"do_exit", "do_group_exit", "tcp_child_process",
                                        "unix_stream_connect"};

    return starts_with_any(kernel_function, names, COUNT_OF(names));
}

static struct wait_function judge_function(const struct profile *profile, size_t row)
{
    const struct profile_function *function = &profile->functions.items[row];
    const struct profile_image *image = &profile->images.items[function->image];
    const char *name = profile_function_plain_name(function);
    struct bytes last = last_name(name);
    uint16_t marks = function->role == FUNCTION_OF_LANGUAGE ? HAS_LANGUAGE : 0;

    if (image->kind == IMAGE_KERNEL)
        return (struct wait_function){wait_cause_of_kernel_function(name),
                                      IS_KERNEL | (is_no_answer(name) ? IS_NO_ANSWER : 0)};
    if (image->kind == IMAGE_MARKER)
        return (struct wait_function){.marks = IS_MARKER | IS_INCOMPLETE};
    marks |= image->kind == IMAGE_UNKNOWN ? IS_INCOMPLETE : 0;
    if (has_word(last, "lock") || has_word(last, "mutex") || has_word(last, "rdlock") ||
        has_word(last, "wrlock") || has_word(last, "gil") ||
        starts_with(name, "ObjectMonitor::enter"))
        marks |= TAKES_LOCK;
    if (!is_plumbing(profile, function))
        return (struct wait_function){.marks = marks | IS_OWN_CODE | HAS_OWN_CODE};
    marks |= marks & HAS_LANGUAGE && has_word(last, "wait") ? AWAITS : 0;
    marks |= has_word(last, "sleep") ? SLEEPS : 0;
    marks |= has_word(last, "join") || has_word(last, "clockjoin") ? JOINS : 0;
    return (struct wait_function){.marks = marks};
}

static uint32_t place_of(struct wait_stacks *stacks, const struct profile *profile, uint32_t row)
{
    struct profile_stack link = profile->stacks.items[row];
    uint32_t function = profile->frames.items[frame_holder(profile, link.frame)].function;

    if (!id_map_get(&stacks->places, link.caller, function))
        id_map_set(&stacks->places, link.caller, function, row);
    return id_map_get(&stacks->places, link.caller, function);
}

static struct wait_stack judge_stack(struct wait_stacks *stacks, const struct profile *profile,
                                     uint32_t row)
{
    struct profile_stack link = profile->stacks.items[row];
    struct wait_stack caller = stacks->rows.items[link.caller], stack = caller;
    struct wait_function function = {0};

    for (uint32_t frame = link.frame; frame; frame = profile->frames.items[frame].inlined_into) {
        struct wait_function holder =
            stacks->functions.items[profile->frames.items[frame].function];

        function.marks |= holder.marks;
        function.cause = wait_cause_is_known(holder.cause) ? holder.cause : function.cause;
    }
    /* Native code that a language calls is a library to it. */
    if (caller.marks & HAS_LANGUAGE && !(function.marks & HAS_LANGUAGE))
        function.marks &= ~(IS_OWN_CODE | HAS_OWN_CODE);
    if ((caller.marks | function.marks) & AWAITS)
        function.marks &= ~TAKES_LOCK;
    stack.marks = (caller.marks & INHERITED) | function.marks;
    /* The outermost function tells best: fsync() also waits for locks. But anything may fault. */
    if (!wait_cause_is_known(caller.by_kernel) || function.cause.kind == WAIT_FAULT)
        stack.by_kernel = function.cause;
    if (function.marks & IS_KERNEL && caller.user_depth)
        return stack;
    stack.user_depth += !(function.marks & (IS_KERNEL | IS_MARKER));
    stack.user_part = row;
    if (function.marks & IS_OWN_CODE || !(stack.marks & HAS_OWN_CODE)) {
        stack.own_part = stack.call_part = row;
        stack.own_depth = stack.user_depth;
        stack.place = place_of(stacks, profile, row);
    } else if (caller.marks & IS_OWN_CODE) {
        stack.call_part = row;
    }
    return stack;
}

void wait_stacks_update(struct wait_stacks *stacks, const struct profile *profile)
{
    array_extend(&stacks->functions, 1);
    array_extend(&stacks->rows, 1);
    while (stacks->functions.count < profile->functions.count)
        array_push(&stacks->functions, judge_function(profile, stacks->functions.count));
    while (stacks->rows.count < profile->stacks.count)
        array_push(&stacks->rows, judge_stack(stacks, profile, (uint32_t)stacks->rows.count));
}

void wait_stacks_free(struct wait_stacks *stacks)
{
    array_free(&stacks->rows);
    array_free(&stacks->functions);
    id_map_free(&stacks->places);
}

struct wait_cause wait_stack_cause(const struct wait_stack *stack, uint32_t machine,
                                   uint64_t syscall)
{
    struct wait_cause cause = stack->by_kernel;

    if (!wait_cause_is_known(cause) && syscall)
        cause = wait_cause_of_syscall(machine, syscall - 1);
    /* Libraries and runtimes build much on a futex that is no lock. */
    if (cause.kind == WAIT_LOCK && cause.habit == HABIT_PARKS && !(stack->marks & TAKES_LOCK)) {
        if (stack->marks & JOINS)
            cause = (struct wait_cause){WAIT_CHILD, HABIT_LISTENS};
        else if (stack->marks & SLEEPS)
            cause = (struct wait_cause){WAIT_SLEEP, HABIT_SLEEPS};
    }
    if (stack->marks & TAKES_LOCK)
        cause.habit = HABIT_NEVER_IDLE;
    else if (cause.habit == HABIT_PARKS && stack->user_depth &&
             !(stack->marks & (HAS_OWN_CODE | IS_INCOMPLETE)))
        cause.habit = HABIT_LISTENS; /* a runtime's own thread, such as a garbage collector */
    else if (!stack->user_depth && !wait_cause_is_known(cause))
        cause.habit = HABIT_PARKS;
    return cause;
}

bool wait_stack_is_no_answer(const struct wait_stack *stack)
{
    return stack->marks & IS_NO_ANSWER;
}
