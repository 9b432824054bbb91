#include "report/source/tape_history.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>

#include "format/fingerprint.h"
#include "format/support/hash.h"
#include "format/support/parallel.h"
#include "format/support/units.h"
#include "report/source/conversion.h"
#include "report/source/profile_cache.h"

/* Files are cut in the order of reading, so a few samples lie just outside their file's time. */
#define OVERHANG_NS NS_PER_S
/* Excerpts begin and end at these steps, so that questions about nearby times share them. */
#define EXCERPT_STEP_NS (300 * NS_PER_S)
/* The names of generated code reach an open file some time after the samples. */
#define SETTLED_NS (30 * NS_PER_S)
/* Fewer samples than this take less time than their names, and the tape is converted whole. */
enum { EXCERPT_ABOVE_SAMPLES = 50000, MAX_CONVERSIONS_AT_ONCE = 8 };

static bool add_tape(struct tape_history *history, const char *path, const struct console *console,
                     struct error *err)
{
    struct history_tape tape = {0};
    struct input_file file;

    if (!input_file_open(&file, path, false, err)) {
        if (!err->code)
            console_warn(console, "leaving out a file: %s", err->cause);
        /* The recorder deletes its oldest file at any time. */
        return !err->code || err->code == ENOENT;
    }

    bool ok = tape_parts_read(&file, false, &tape.parts, err), is_dated = false;

    tape.is_open = tape_is_being_written(&file);
    input_file_close(&file);
    array_each (part, &tape.parts) {
        if (!part->to_ns)
            continue;
        is_dated = true;
        history->from_ns = history->to_ns ? MIN(history->from_ns, part->from_ns) : part->from_ns;
        history->to_ns = MAX(history->to_ns, part->to_ns);
    }
    if (ok && is_dated) {
        tape.path = string_copy(path);
        array_push(&history->tapes, tape);
        return true;
    }
    if (ok && !tape.is_open)
        console_warn(console, "leaving out %s, which %s.", path,
                     tape.parts.count || file.kind == FILE_TAPE ? "has lost its date"
                                                                : "is no tape");
    tape_parts_free(&tape.parts);
    return ok;
}

static int earliest_first(const void *left, const void *right)
{
    const struct history_tape *a = left, *b = right;

    return COMPARE(a->parts.items[0].from_ns, b->parts.items[0].from_ns)
               ?: strcmp(a->path, b->path);
}

bool tape_history_add(struct tape_history *history, const char *folder, const string_array *paths,
                      const struct console *console, struct error *err)
{
    history->name = history->name ?: string_copy(folder);
    array_each (path, paths)
        if (!add_tape(history, *path, console, err))
            return false;
    array_sort(&history->tapes, earliest_first);
    return true;
}

void tape_history_free(struct tape_history *history)
{
    array_each (tape, &history->tapes) {
        free(tape->path);
        tape_parts_free(&tape->parts);
    }
    array_free(&history->tapes);
    free(history->name);
}

bool history_tape_answers(const struct history_tape *tape, const struct history_question *question)
{
    array_each (part, &tape->parts)
        if (part->to_ns && part->from_ns - MIN(part->from_ns, OVERHANG_NS) < question->to_ns &&
            part->to_ns + OVERHANG_NS > question->from_ns &&
            (!question->wants || question->wants(question->context, part)))
            return true;
    return false;
}

/* One run of conv. Tapes that share a segment go together, so that each chunk counts once. */
struct job {
    const struct history_tape *tape; /* the first */
    string_array paths;
    bool has_open_tape;
    uint32_t joined; /* the job that has taken its tapes, from 1 */
    struct conversion_window window;
    uint64_t key; /* 0 if the profile is not worth keeping */
    int fd;
};

struct plan {
    ARRAY(struct job) jobs;
    struct profile_cache cache;
    const struct console *console;
    u32_array missing;
    atomic_size_t next, done;
    atomic_bool failed;
    struct error *err; /* set by whoever sets `failed` */
};

static void join_jobs(struct plan *plan, uint32_t number, uint32_t earlier)
{
    while (plan->jobs.items[earlier - 1].joined)
        earlier = plan->jobs.items[earlier - 1].joined;
    if (earlier == number)
        return;

    struct job *job = &plan->jobs.items[number - 1], *other = &plan->jobs.items[earlier - 1];

    array_each (path, &other->paths)
        array_push(&job->paths, *path);
    array_free(&other->paths);
    job->has_open_tape |= other->has_open_tape;
    other->joined = number;
}

static void plan_jobs(struct plan *plan, const struct tape_history *history,
                      const struct history_question *question)
{
    struct id_map job_of_segment = {0};

    array_each (tape, &history->tapes) {
        if (!history_tape_answers(tape, question))
            continue;
        array_push(&plan->jobs, (struct job){tape, .has_open_tape = tape->is_open, .fd = -1});
        array_push(&array_last(&plan->jobs)->paths, tape->path);
        array_each (part, &tape->parts) {
            uint32_t number = (uint32_t)plan->jobs.count;
            uint32_t earlier = id_map_get(&job_of_segment, part->recording, part->segment);

            if (earlier)
                join_jobs(plan, number, earlier);
            id_map_set(&job_of_segment, part->recording, part->segment, number);
        }
    }
    id_map_free(&job_of_segment);
}

/* Sets the job's window and key to those of an excerpt, if that saves work. */
static void consider_excerpt(struct job *job, const struct history_question *question)
{
    const struct tape_part *part = job->tape->parts.items;
    uint64_t from_ns = MAX(question->from_ns, part->from_ns) / EXCERPT_STEP_NS * EXCERPT_STEP_NS;
    uint64_t to_ns = (MIN(question->to_ns, part->to_ns) + EXCERPT_STEP_NS - 1) / EXCERPT_STEP_NS *
                     EXCERPT_STEP_NS;
    bool is_settled = job->has_open_tape && to_ns + SETTLED_NS <= part->to_ns;

    if (job->paths.count > 1 || job->tape->parts.count > 1 || to_ns < from_ns ||
        (!job->has_open_tape && (part->samples <= EXCERPT_ABOVE_SAMPLES ||
                                 to_ns - from_ns > (part->to_ns - part->from_ns) / 2)))
        return;
    job->window = (struct conversion_window){from_ns, to_ns};
    if (is_settled)
        job->key = hash_pair(part->recording, part->segment);
    if (job->key)
        job->key = hash_pair(job->key, hash_pair(from_ns, to_ns));
}

static int find_profile(const struct plan *plan, struct job *job,
                        const struct history_question *question)
{
    char *made_by_user = job->has_open_tape ? NULL : profile_made_of(&job->paths);
    int fd = made_by_user ? open(made_by_user, O_RDONLY | O_CLOEXEC) : -1;

    free(made_by_user);
    job->key = job->has_open_tape ? 0 : fingerprint_of_files(&job->paths);
    if (fd < 0 && job->key && !question->distrusts_cache)
        fd = profile_cache_find(&plan->cache, job->key);
    if (fd >= 0)
        return fd;
    consider_excerpt(job, question);
    return job->key && !question->distrusts_cache ? profile_cache_find(&plan->cache, job->key) : -1;
}

static void run_jobs(void *context)
{
    struct plan *plan = context;
    struct error err = {0};

    for (size_t i; !plan->failed && (i = plan->next++) < plan->missing.count;) {
        struct job *job = &plan->jobs.items[plan->missing.items[i]];

        job->fd = convert_for_history(&job->paths, job->window, plan->console, &err);
        if (job->fd < 0 && !atomic_exchange(&plan->failed, true))
            *plan->err = err;
        if (job->fd >= 0 && job->key)
            profile_cache_add(&plan->cache, job->key, job->fd);
        console_progress(plan->console, "converting",
                         (double)++plan->done / (double)plan->missing.count);
    }
}

bool tape_history_prepare(const struct tape_history *history,
                          const struct history_question *question, struct sources *sources,
                          const struct console *console, struct error *err)
{
    struct plan plan = {.console = console, .err = err};

    if (!profile_cache_open(&plan.cache, console, err))
        return false;
    /* Each profile stays open, so that no other rpt can take it from the cache meanwhile. */
    raise_descriptor_limit();
    plan_jobs(&plan, history, question);
    array_each (job, &plan.jobs)
        if (!job->joined && (job->fd = find_profile(&plan, job, question)) < 0)
            array_push(&plan.missing, (uint32_t)(job - plan.jobs.items));
    if (plan.missing.count) {
        console_note(console, "converting %s of the %s tape%s in %s.",
                     format_count(plan.missing.count).text, format_count(history->tapes.count).text,
                     plural(history->tapes.count), history->name);
        parallel_run(MIN(MIN(usable_cores(), MAX_CONVERSIONS_AT_ONCE), plan.missing.count),
                     run_jobs, &plan);
        console_progress_end(console);
    }
    sources->is_history = true;
    array_each (job, &plan.jobs) {
        if (job->fd >= 0)
            sources_add(sources, job->tape->path, job->fd);
        array_free(&job->paths);
    }
    array_free(&plan.jobs);
    array_free(&plan.missing);
    profile_cache_close(&plan.cache);
    return !plan.failed;
}
