/*
 * POST requests to one server, through libcurl. Certificates are checked, and redirections are not
 * followed. The password comes from CLICKHOUSE_PASSWORD or .netrc, and no message has it.
 */
#pragma once

#include "format/support/buffer.h"

struct http;

/* `text` is a URL. The last part of its path is no part of the address. It goes to `*last`, to be
 * freed. */
struct http *http_open(const char *text, char **last, struct error *err);
struct http *http_open_peer(const struct http *http, const char *host, struct error *err);
void http_close(struct http *http);

/* "https://host:8443/", without the user. */
const char *http_address(const struct http *http);

struct http_file {
    const char *name;
    struct bytes content;
};

struct http_request {
    string_array parameters;       /* NAME=VALUE, not yet encoded */
    ARRAY(struct http_file) files; /* sent as a form, in place of `body` */
    struct bytes body;
    uint64_t timeout_ns;
    bool must_not_repeat; /* libcurl sends a request again if a kept connection turns out dead */
};

/* Replaces `answer`. Any status is a success. */
bool http_post(struct http *http, const struct http_request *request, long *status,
               struct buffer *answer, struct error *err);

/* For text from the server, which a proxy may have put the request into. */
void http_hide_password(char *text);
