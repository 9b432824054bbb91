#include "format/store/clickhouse.h"

#include <ctype.h>

#include "format/store/http.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define DEFAULT_DATABASE "ringtape"
#define DEFAULT_TIMEOUT_NS (120 * NS_PER_S)
/* The first query is a trivial one, so a server that hangs is soon known. */
#define FIRST_TIMEOUT_NS (10 * NS_PER_S)
enum { MAX_NAME_BYTES = 100, MAX_QUOTED_BYTES = 400 };

struct clickhouse {
    struct http *http;
    char *database, *name;
    uint64_t timeout_ns;
    bool has_answered;
    string_array settings; /* names and values */
    unsigned last_code;
};

bool clickhouse_is_plain_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at & 0x80 || !(isalnum((unsigned char)*at) || *at == '_' || *at == '-'))
            return false;
    return *name && strlen(name) <= MAX_NAME_BYTES;
}

static struct clickhouse *wrap(struct http *http, const char *database, uint64_t timeout_ns)
{
    struct clickhouse *server = NEW(struct clickhouse);

    *server = (struct clickhouse){http, string_copy(database),
                                  string_printf("%s%s", http_address(http), database), timeout_ns};
    return server;
}

struct clickhouse *clickhouse_open(const char *url, uint64_t timeout_ns, struct error *err)
{
    char *database = NULL;
    struct http *http = http_open(url, &database, err);
    struct clickhouse *server = NULL;

    if (http && (!*database || clickhouse_is_plain_name(database))) {
        server =
            wrap(http, *database ? database : DEFAULT_DATABASE, timeout_ns ?: DEFAULT_TIMEOUT_NS);
    } else if (http) {
        error_set(err, 0, true,
                  "--store: a database's name may have only letters, digits, _ and -");
        http_close(http);
    }
    free(database);
    return server;
}

struct clickhouse *clickhouse_open_peer(const struct clickhouse *server, const char *host,
                                        struct error *err)
{
    struct http *http = http_open_peer(server->http, host, err);

    return http ? wrap(http, server->database, server->timeout_ns) : NULL;
}

void clickhouse_close(struct clickhouse *server)
{
    if (!server)
        return;
    http_close(server->http);
    string_array_free(&server->settings);
    free(server->database);
    free(server->name);
    free(server);
}

const char *clickhouse_name(const struct clickhouse *server)
{
    return server->name;
}

const char *clickhouse_database(const struct clickhouse *server)
{
    return server->database;
}

void clickhouse_set(struct clickhouse *server, const char *name, const char *value)
{
    array_push(&server->settings, string_copy(name));
    array_push(&server->settings, string_copy(value));
}

unsigned clickhouse_last_code(const struct clickhouse *server)
{
    return server->last_code;
}

bool clickhouse_fail_answer(const struct clickhouse *server, struct error *err)
{
    return fail(err, "%s gave an answer that makes no sense", server->name) ||
           fail_advice(err, "check that this is ClickHouse's HTTP port, and that only " CONV_NAME
                            " writes to the database.");
}

static const char *advice_for(unsigned code, long status)
{
    static const struct {
        unsigned codes[6];
        const char *advice;
    } known[] = {
        {{192, 193, 194, 195, 516},
         "give the user in the URL or in CLICKHOUSE_USER, and the password in CLICKHOUSE_PASSWORD "
         "or "
         "~/.netrc."},
        {{164, 497}, "this user lacks a right that it takes. Loading needs one who may write."},
        {{243}, "its disk is full. Make room, or keep less with " CONV_NAME " --keep."},
        {{252, 202, 201}, "it is overloaded. Try again later."},
        {{241, 159, 158, 396},
         "that passed one of its limits. Ask for a shorter --time, or fewer hosts."},
        {{279, 209, 210, 32, 519},
         "a shard is down or cannot be reached, and no answer is given without it."},
    };

    for (size_t i = 0; code && i < COUNT_OF(known); i++)
        for (size_t k = 0; k < COUNT_OF(known[i].codes); k++)
            if (known[i].codes[k] == code)
                return known[i].advice;
    if (status == 401 || status == 403)
        return known[0].advice;
    return code ? "" : "check that this is ClickHouse's HTTP port, which is usually 8123.";
}

static bool fail_refused(struct clickhouse *server, long status, struct buffer *answer,
                         struct error *err)
{
    char *text = buffer_string(answer);

    server->last_code = starts_with(text, "Code: ") ? (unsigned)strtoul(text + 6, NULL, 10) : 0;
    /* An old server counts a shard that lacks the table as one that it cannot reach. */
    if (server->last_code && strstr(text, "There is no table "))
        server->last_code = CLICKHOUSE_NO_TABLE;
    if (server->last_code) {
        char *trailer = strstr(text, ", e.what() = "), *start = strstr(text, "Exception: ");

        if (trailer)
            *trailer = 0;
        text = start && (!trailer || start < trailer) ? start + strlen("Exception: ") : text;
    }
    http_hide_password(text);
    for (char *at = text; (at = strpbrk(at, "\r\n"));)
        *at = ' ';

    int length = (int)strnlen(text, MAX_QUOTED_BYTES);

    while (length && text[length - 1] == ' ')
        length--;
    if (server->last_code)
        error_set(err, 0, false, "%s says: %.*s (code %u)", server->name, length, text,
                  server->last_code);
    else
        error_set(err, 0, false, "%s answers with HTTP status %ld: %.*s", server->name, status,
                  length, text);
    return fail_advice(err, "%s", advice_for(server->last_code, status));
}

/* The caller frees it. */
static char *with_database(const struct clickhouse *server, const char *sql)
{
    struct buffer text = {0};

    for (; *sql; sql++)
        if (*sql == '@')
            buffer_printf(&text, "`%s`.", server->database);
        else
            buffer_put_u8(&text, (uint8_t)*sql);
    return buffer_take_string(&text);
}

static void add_parameter(struct http_request *request, const char *name, const char *value)
{
    array_push(&request->parameters, string_printf("%s=%s", name, value));
}

static bool ask(struct clickhouse *server, struct http_request *request, struct buffer *answer,
                struct error *err)
{
    long status = 0;

    /* Otherwise a query that fails half way has already been answered with 200. */
    add_parameter(request, "wait_end_of_query", "1");
    for (size_t i = 0; i < server->settings.count; i += 2)
        add_parameter(request, server->settings.items[i], server->settings.items[i + 1]);
    request->timeout_ns =
        server->has_answered ? server->timeout_ns : MIN(server->timeout_ns, FIRST_TIMEOUT_NS);
    server->last_code = 0;

    bool ok = http_post(server->http, request, &status, answer, err);

    server->has_answered |= ok;
    string_array_free(&request->parameters);
    array_free(&request->files);
    return ok && (status == 200 || fail_refused(server, status, answer, err));
}

static void add_query(const struct clickhouse *server, struct http_request *request,
                      const char *start, const char *sql)
{
    char *text = with_database(server, sql);

    array_push(&request->parameters, string_printf("query=%s%s FORMAT RowBinary", start, text));
    free(text);
}

bool clickhouse_select(struct clickhouse *server, const char *sql, const struct given_table *tables,
                       struct buffer *rows, struct error *err)
{
    struct http_request request = {0};

    add_query(server, &request, "", sql);
    for (; tables && tables->name; tables++) {
        array_push(&request.parameters,
                   string_printf("%s_structure=%s", tables->name, tables->columns));
        array_push(&request.parameters, string_printf("%s_format=RowBinary", tables->name));
        array_push(&request.files, (struct http_file){tables->name, tables->rows});
    }
    return ask(server, &request, rows, err);
}

bool clickhouse_insert(struct clickhouse *server, const char *target, struct bytes rows,
                       struct error *err)
{
    struct http_request request = {.body = rows, .must_not_repeat = true};
    struct buffer answer = {0};

    if (!rows.size)
        return true;
    add_query(server, &request, "INSERT INTO ", target);
    add_parameter(&request, "insert_distributed_sync", "1");

    bool ok = ask(server, &request, &answer, err) &&
              (!answer.size || clickhouse_fail_answer(server, err));

    buffer_free(&answer);
    return ok;
}

bool clickhouse_execute(struct clickhouse *server, const char *sql, struct error *err)
{
    char *text = with_database(server, sql);
    struct http_request request = {.body = {(const uint8_t *)text, strlen(text)}};
    struct buffer answer = {0};
    bool ok = ask(server, &request, &answer, err);

    buffer_free(&answer);
    free(text);
    return ok;
}
