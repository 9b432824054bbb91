#include "record/bundle/context/bundler_link.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "record/host/child.h"

struct bundler_link {
    struct child child;
    _Atomic int pid;
    uint32_t generation;
    const _Atomic bool *hurry;
    struct buffer message;
};

struct bundler_link *bundler_link_new(const _Atomic bool *hurry)
{
    struct bundler_link *link = NEW(struct bundler_link);

    link->generation = 1;
    link->hurry = hurry;
    return link;
}

static void end_bundler(struct bundler_link *link)
{
    link->pid = 0;
    child_end(&link->child);
    link->generation++;
}

void bundler_link_free(struct bundler_link *link)
{
    end_bundler(link);
    buffer_free(&link->message);
    free(link);
}

/* It never speaks unasked, so anything to read between requests means that it is lost. */
uint32_t bundler_link_generation(struct bundler_link *link)
{
    if (link->child.pid && poll(&(struct pollfd){link->child.socket, POLLIN}, 1, 0) > 0)
        end_bundler(link);
    return link->generation;
}

int bundler_link_pid(const struct bundler_link *link)
{
    return link->pid;
}

static bool have_bundler(struct bundler_link *link, struct error *err)
{
    bundler_link_generation(link);
    if (!link->child.pid && !child_start_afresh(&link->child, BUNDLER_NAME, err))
        return false;
    link->pid = link->child.pid;
    return true;
}

static bool lose(struct bundler_link *link, int code, const char *cause, struct error *err)
{
    end_bundler(link);
    error_set(err, 0, false, "%s", cause);
    err->code = code;
    return false;
}

static bool lose_dead(struct bundler_link *link, struct error *err)
{
    return lose(link, ECHILD, "the bundler died while reading it", err);
}

bool bundler_link_give(struct bundler_link *link, int fd, struct error *err)
{
    return have_bundler(link, err) &&
           (send_token(link->child.socket, TOKEN_FILE, fd) || lose_dead(link, err));
}

bool bundler_link_give_held(struct bundler_link *link, struct opener *opener,
                            const struct held_file *file, struct error *err)
{
    return have_bundler(link, err) &&
           (opener_hand_over(opener, file, link->child.socket, TOKEN_FILE, err) ||
            (err->code == EPIPE && lose_dead(link, err)));
}

static bool receive(struct bundler_link *link, void *data, size_t size, struct error *err)
{
    for (ssize_t got; size; size -= (size_t)got, data = (char *)data + got) {
        enum child_state state;

        if (!child_await_word(&link->child, link->hurry, &state))
            return state == CHILD_ASLEEP
                       ? lose(link, ETIMEDOUT, "its file system does not answer", err)
                       : lose(link, ECHILD, "the bundler got stuck while reading it", err);
        if ((got = recv(link->child.socket, data, size, MSG_DONTWAIT)) <= 0)
            return lose_dead(link, err);
    }
    return true;
}

/* A request is small enough for the socket's buffer. */
static bool send_request(struct bundler_link *link, const struct bundler_request *request,
                         struct error *err)
{
    struct buffer *message = &link->message;

    message->size = 0;
    buffer_put_u8(message, TOKEN_REQUEST);
    bundler_message_put(&bundler_request_schema, request, message);
    return send(link->child.socket, message->data, message->size, MSG_NOSIGNAL | MSG_DONTWAIT) ==
               (ssize_t)message->size ||
           lose_dead(link, err);
}

bool bundler_link_call(struct bundler_link *link, const struct bundler_request *request,
                       struct bundler_reply *reply, struct error *err)
{
    struct buffer *message = &link->message;
    uint32_t size;

    wire_free(&bundler_reply_schema, reply);
    if (!(link->child.pid || have_bundler(link, err)) || !send_request(link, request, err) ||
        !receive(link, &size, sizeof size, err))
        return false;
    message->size = 0;
    if (size <= BUNDLER_MAX_MESSAGE_BYTES && !receive(link, buffer_room(message, size), size, err))
        return false;
    if (size > BUNDLER_MAX_MESSAGE_BYTES ||
        !bundler_reply_parse((struct bytes){message->data, size}, request->stamp, reply, err))
        return lose(link, ECHILD, "the bundler gave a malformed reply", err);
    if (!*reply->failure)
        return true;
    error_set(err, 0, false, "%s", reply->failure);
    err->code = (int)reply->code;
    return false;
}
