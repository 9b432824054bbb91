/* Profiles with known answers, and running rpt on them inside the test's own process. */
#pragma once

#include <jansson.h>

#include "format/support/hash.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "report/source/lookup.h"
#include "tests/unit/test.h"

#define MADE_UP_REALTIME_NS (UINT64_C(1714564800) * NS_PER_S) /* 2024-05-01T12:00:00Z */

/* Tests may change any of it. */
struct made_up {
    struct profile profile;
    uint64_t next[COLUMN_END]; /* the next sample; each moves the time on by its weight */
    struct sample_block samples;
    struct interner frames;
    struct id_map stacks;
};

/*
 * One complete recording of cpu-clock at 1,000 Hz on the host "alpha". The next sample is of the
 * thread 100 of the process 100, both named "server".
 */
struct made_up *made_up_new(void);

/* Each adds a row, which the next samples are of. A thread joins the last process. */
struct profile_process *made_up_process(struct made_up *made_up, uint32_t pid, const char *name);
struct profile_thread *made_up_thread(struct made_up *made_up, uint32_t tid, const char *name);
struct profile_event *made_up_event(struct made_up *made_up, const char *name);
/* Puts the last thread there. */
void made_up_cgroup(struct made_up *made_up, const char *path);

/*
 * `stack` is frames from the root down, with ";" before a call and "|" before an inlined one. A
 * frame is [IMAGE!]FUNCTION[@FILE:LINE][#HEX_ADDRESS]; the image is "server" unless it is given.
 */
void made_up_samples(struct made_up *made_up, size_t count, const char *stack);

struct profile_function *made_up_function(struct made_up *made_up, const char *name);

static inline struct profile_recording *made_up_recording(struct made_up *made_up)
{
    return array_last(&made_up->profile.recordings);
}

/* Frees `made_up`. */
void made_up_write(struct made_up *made_up, const char *path);

/* Makes a new folder the current one. */
void enter_empty_folder(void);

/* The strings last until the next run. */
struct outcome {
    int status;
    const char *out, *err;
};

/* `arguments` are split at spaces. */
struct outcome run_rpt(const char *arguments, ...) PRINTF_LIKE(1, 2);
/* With standard output on a terminal that takes UTF-8 and has no colour. */
struct outcome run_rpt_on_terminal(unsigned width, unsigned height, const char *arguments);

/* The text rows of a run that must succeed: single spaces between cells, and "|" between rows. */
const char *rpt_rows(const char *arguments, ...) PRINTF_LIKE(1, 2);
/* The JSON of a run that must succeed. It lasts until the next call. */
json_t *rpt_json(const char *arguments, ...) PRINTF_LIKE(1, 2);
/* The member at a path such as "rows.0.symbol", which must exist. */
json_t *json_at(json_t *root, const char *path);

#define ASSERT_CONTAINS(text, part)                                                                \
    do {                                                                                           \
        const char *text_ = (text);                                                                \
        ck_assert_msg(strstr(text_, part), "'%s' is not in: %.1500s", part, text_);                \
    } while (0)

#define ASSERT_LACKS(text, part)                                                                   \
    do {                                                                                           \
        const char *text_ = (text);                                                                \
        ck_assert_msg(!strstr(text_, part), "'%s' is in: %.1500s", part, text_);                   \
    } while (0)
