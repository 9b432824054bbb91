#include "format/store/http.h"

#include "format/support/text.h"
#include "format/support/units.h"

#ifdef HAVE_LIBCURL

#include <curl/curl.h>
#include <dlfcn.h>

#define CONNECT_TIMEOUT_MS 10000L
#define MAX_ANSWER_BYTES (4 * GIB)

/* clang-format off */
#define EACH_FUNCTION(DO)                                                                          \
    DO(easy_cleanup) DO(easy_escape) DO(easy_getinfo) DO(easy_init) DO(easy_perform)               \
    DO(easy_setopt) DO(easy_strerror) DO(free) DO(mime_addpart) DO(mime_data) DO(mime_filename)    \
    DO(mime_free) DO(mime_init) DO(mime_name) DO(slist_append) DO(slist_free_all) DO(url)          \
    DO(url_cleanup) DO(url_dup) DO(url_get) DO(url_set)
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define DECLARE(name) __typeof__(curl_##name) *name;
#define FIND(name) ok = ok && (libcurl.name = dlsym(library, "curl_" #name));
/* NOLINTEND(bugprone-macro-parentheses) */

static struct {
    EACH_FUNCTION(DECLARE)
} libcurl;

/* It brings thirty libraries with it, which would add 7 ms to every start of conv and rpt. */
static bool load_libcurl(struct error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY) ?: dlopen("libcurl-gnutls.so.4", RTLD_LAZY);
    bool ok = library;

    EACH_FUNCTION(FIND)
    return ok || fail(err, "--store needs libcurl 7.62 or later: %s", dlerror()) ||
           fail_advice(err, "install it (Debian: libcurl4).");
}

struct http {
    CURL *curl;
    CURLU *url; /* without the user */
    char *user; /* may be NULL */
    char *address;
    char failure[CURL_ERROR_SIZE];
};

static const char *from_environment(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

/* The caller frees it; NULL if the URL has none. */
static char *url_part(CURLU *url, CURLUPart which, unsigned flags)
{
    char *part = NULL;
    CURLUcode code = libcurl.url_get(url, which, &part, flags);

    if (code == CURLUE_OUT_OF_MEMORY)
        out_of_memory();

    char *copy = code == CURLUE_OK ? string_copy(part) : NULL;

    libcurl.free(part);
    return copy;
}

static bool has_part(CURLU *url, CURLUPart which)
{
    char *part = url_part(url, which, 0);
    bool found = part;

    free(part);
    return found;
}

/* No message quotes the URL, since it may hold a password after all. */
static bool check_url(CURLU *url, const char *text, struct error *err)
{
    const char *authority = strstr(text, "://");
    const char *at = strrchr(text, '@'), *colon = strchr(authority ? authority + 3 : text, ':');

    if (at && colon && colon < at)
        return fail_usage(err,
                          "--store: every user of this machine can read a password in a URL") ||
               fail_advice(err, "put it in CLICKHOUSE_PASSWORD, or in ~/.netrc.");
    if ((strncasecmp(text, "http://", 7) != 0 && strncasecmp(text, "https://", 8) != 0) ||
        libcurl.url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK)
        return fail_usage(err, "--store takes a URL such as http://host:8123/DATABASE");
    if (has_part(url, CURLUPART_QUERY) || has_part(url, CURLUPART_FRAGMENT))
        return fail_usage(err, "--store: the URL must end with the database, and have no ? or #") ||
               fail_advice(err, "a password goes in CLICKHOUSE_PASSWORD, or in ~/.netrc.");
    return true;
}

static char *take_last_part(CURLU *url)
{
    char *path = url_part(url, CURLUPART_PATH, 0) ?: string_copy("/");
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        path[--length] = 0;

    char *name = (char *)path_base_name(path), *last = string_copy(name);

    *name = 0;
    libcurl.url_set(url, CURLUPART_PATH, path, 0);
    free(path);
    return last;
}

/* Takes `url` and `user`. */
static struct http *connect_later(CURLU *url, char *user)
{
    struct http *http = NEW(struct http);
    CURL *curl = allocated(libcurl.easy_init());
    const char *password = from_environment("CLICKHOUSE_PASSWORD");
    const char *authorities =
        from_environment("SSL_CERT_FILE") ?: from_environment("CURL_CA_BUNDLE");

    *http = (struct http){curl, url, user, allocated(url_part(url, CURLUPART_URL, 0))};
    libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, http->failure);
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "Ringtape/" PACKAGE_VERSION);
    if (authorities)
        libcurl.easy_setopt(curl, CURLOPT_CAINFO, authorities);
    if (user || password)
        libcurl.easy_setopt(curl, CURLOPT_USERNAME, user ?: "default");
    if (password) {
        libcurl.easy_setopt(curl, CURLOPT_PASSWORD, password);
    } else {
        libcurl.easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
        libcurl.easy_setopt(curl, CURLOPT_NETRC_FILE, from_environment("NETRC"));
    }
    return http;
}

struct http *http_open(const char *text, char **last, struct error *err)
{
    if (!load_libcurl(err))
        return NULL;

    CURLU *url = allocated(libcurl.url());

    if (!check_url(url, text, err)) {
        libcurl.url_cleanup(url);
        return NULL;
    }

    char *user = url_part(url, CURLUPART_USER, CURLU_URLDECODE);
    const char *usual_user = from_environment("CLICKHOUSE_USER");

    libcurl.url_set(url, CURLUPART_USER, NULL, 0);
    *last = take_last_part(url);
    return connect_later(url, user ?: usual_user ? string_copy(usual_user) : NULL);
}

struct http *http_open_peer(const struct http *http, const char *host, struct error *err)
{
    CURLU *url = allocated(libcurl.url_dup(http->url));
    char *literal = string_printf(strchr(host, ':') && *host != '[' ? "[%s]" : "%s", host);
    bool ok = libcurl.url_set(url, CURLUPART_HOST, literal, 0) == CURLUE_OK ||
              fail(err, "'%s' is no name of a host", host);

    free(literal);
    if (ok)
        return connect_later(url, http->user ? string_copy(http->user) : NULL);
    libcurl.url_cleanup(url);
    return NULL;
}

void http_close(struct http *http)
{
    if (!http)
        return;
    libcurl.easy_cleanup(http->curl);
    libcurl.url_cleanup(http->url);
    free(http->user);
    free(http->address);
    free(http);
}

const char *http_address(const struct http *http)
{
    return http->address;
}

static size_t receive(char *data, size_t size UNUSED, size_t count, void *context)
{
    struct buffer *answer = context;

    if (answer->size + count > MAX_ANSWER_BYTES)
        return 0;
    buffer_put(answer, data, count);
    return count;
}

static void set_url(const struct http *http, const string_array *parameters)
{
    struct buffer url = {0};

    buffer_put_string(&url, http->address);
    array_each (parameter, parameters) {
        const char *value = strchr(*parameter, '=') + 1;
        char *encoded = allocated(libcurl.easy_escape(http->curl, value, 0));

        buffer_printf(&url, "%c%.*s%s", parameter == parameters->items ? '?' : '&',
                      (int)(value - *parameter), *parameter, encoded);
        libcurl.free(encoded);
    }
    libcurl.easy_setopt(http->curl, CURLOPT_URL, buffer_string(&url));
    buffer_free(&url);
}

/* Gives what to free after the request. */
static curl_mime *set_body(CURL *curl, const struct http_request *request)
{
    if (!request->files.count) {
        libcurl.easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        libcurl.easy_setopt(curl, CURLOPT_POSTFIELDS,
                            request->body.size ? (char *)request->body.data : "");
        return NULL;
    }

    curl_mime *form = allocated(libcurl.mime_init(curl));

    array_each (file, &request->files) {
        curl_mimepart *part = allocated(libcurl.mime_addpart(form));

        if (libcurl.mime_name(part, file->name) || libcurl.mime_filename(part, file->name) ||
            libcurl.mime_data(part, file->content.size ? (const char *)file->content.data : "",
                              file->content.size))
            out_of_memory();
    }
    libcurl.easy_setopt(curl, CURLOPT_MIMEPOST, form);
    return form;
}

static bool fail_transfer(const struct http *http, CURLcode code, uint64_t timeout_ns,
                          struct error *err)
{
    const char *cause = *http->failure ? http->failure : libcurl.easy_strerror(code);

    if (code == CURLE_OUT_OF_MEMORY)
        out_of_memory();
    if (code == CURLE_WRITE_ERROR)
        return fail(err, "the answer of %s is over %s", http->address,
                    format_size(MAX_ANSWER_BYTES).text) ||
               fail_advice(err, "ask for a shorter --time, or fewer hosts.");
    if (code == CURLE_OPERATION_TIMEDOUT)
        return fail(err, "%s did not answer in time, with %s allowed", http->address,
                    format_duration(timeout_ns).text) ||
               fail_advice(err,
                           "check the server and its shards. A large question may need a longer "
                           "--store-timeout.");
    error_set(err, 0, false, "cannot talk to %s: %s", http->address, cause);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return fail_advice(err, "use the name that is in its certificate. For an authority of your "
                                "own, set SSL_CERT_FILE.");
    return fail_advice(err, "check that ClickHouse runs, and that this is its %s port.",
                       starts_with(http->address, "https") ? "HTTPS" : "HTTP");
}

bool http_post(struct http *http, const struct http_request *request, long *status,
               struct buffer *answer, struct error *err)
{
    CURL *curl = http->curl;
    curl_mime *form = set_body(curl, request);
    /* Waiting for "100 Continue" would cost a round trip. */
    struct curl_slist *headers = allocated(libcurl.slist_append(NULL, "Expect:"));

    if (!form)
        headers =
            allocated(libcurl.slist_append(headers, "Content-Type: application/octet-stream"));
    answer->size = 0;
    set_url(http, &request->parameters);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    libcurl.easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)request->must_not_repeat);
    libcurl.easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                        (long)MIN(request->timeout_ns / NS_PER_MS + 1, (uint64_t)INT32_MAX));

    CURLcode code = libcurl.easy_perform(curl);

    libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    libcurl.easy_setopt(curl, CURLOPT_MIMEPOST, NULL);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
    libcurl.slist_free_all(headers);
    libcurl.mime_free(form);
    /* A server that refuses may hang up while it is still being sent to. */
    return code == CURLE_OK || (*status >= 400 && answer->size) ||
           fail_transfer(http, code, request->timeout_ns, err);
}

#else

static bool fail_no_curl(struct error *err)
{
    return fail(err, "--store needs libcurl, and this Ringtape was built without it") ||
           fail_advice(err, "install its headers (Debian: libcurl4-openssl-dev), and build again.");
}

struct http *http_open(const char *text UNUSED, char **last UNUSED, struct error *err)
{
    fail_no_curl(err);
    return NULL;
}

struct http *http_open_peer(const struct http *http UNUSED, const char *host UNUSED,
                            struct error *err)
{
    fail_no_curl(err);
    return NULL;
}

void http_close(struct http *http UNUSED)
{
}

const char *http_address(const struct http *http UNUSED)
{
    return "";
}

bool http_post(struct http *http UNUSED, const struct http_request *request UNUSED,
               long *status UNUSED, struct buffer *answer UNUSED, struct error *err)
{
    return fail_no_curl(err);
}

#endif

void http_hide_password(char *text)
{
    const char *password = or_empty(getenv("CLICKHOUSE_PASSWORD"));

    for (char *at = text; *password && (at = strstr(at, password)); at += strlen(password))
        memset(at, '*', strlen(password));
    for (char *at = text; (at = strstr(at, "Basic ")); at++)
        memset(at + strlen("Basic "), '*', strcspn(at + strlen("Basic "), " \r\n\"'<"));
}
