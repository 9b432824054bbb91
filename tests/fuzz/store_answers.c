/*
 * rpt on whatever a store answers. The input is a byte that picks the view, and then each answer
 * after its size as a u32. These functions stand in for format/store/http.c, so nothing is sent.
 */
#include "format/store/http.h"
#include "format/support/cursor.h"
#include "report/command/run.h"

static struct cursor answers;

struct http *http_open(const char *text UNUSED, char **last, struct error *err UNUSED)
{
    *last = string_copy("");
    return (struct http *)&answers;
}

struct http *http_open_peer(const struct http *http UNUSED, const char *host UNUSED,
                            struct error *err UNUSED)
{
    return (struct http *)&answers;
}

void http_close(struct http *http UNUSED)
{
}

const char *http_address(const struct http *http UNUSED)
{
    return "";
}

void http_hide_password(char *text UNUSED)
{
}

bool http_post(struct http *http UNUSED, const struct http_request *request UNUSED, long *status,
               struct buffer *answer, struct error *err UNUSED)
{
    struct bytes bytes = cursor_bytes(&answers, cursor_u32(&answers));

    answer->size = 0;
    buffer_put(answer, bytes.data, bytes.size);
    *status = bytes.size > 5 && memcmp(bytes.data, "Code:", 5) == 0 ? 500 : 200;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* In the order of the seeds' questions. */
    static char *const views[][2] = {
        {"--tree", "--idle"},     {"--html", "--quiet"},         {"--timeline", "--focus=a"},
        {"--outliers", "--idle"}, {"--threads", "--event=wall"}, {"--annotate", "--assembly"},
    };

    answers = cursor_over((struct bytes){data, size});

    char *const *view = views[cursor_u8(&answers) % COUNT_OF(views)];
    char *argv[] = {"rpt", "--output=/dev/null", "--store=none", view[0], view[1], NULL};

    report_run(COUNT_OF(argv) - 1, argv);
    return 0;
}
