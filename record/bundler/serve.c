#include "record/bundler/serve.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/units.h"
#include "record/bundler/confine.h"
#include "record/bundler/elf_copy.h"
#include "record/bundler/jit_read.h"
#include "record/bundler/kernel_symbols.h"
#include "record/host/child.h"

/* The second is for large files, which a recording that is stopped soon has little time for. */
enum { ZSTD_LEVEL = 3, QUICK_LEVEL = 1 };
#define LARGE_FILE_BYTES (32 * MIB)

struct open_file {
    uint32_t id;
    struct elf_copy *copy;
};

struct bundler {
    int given_fd; /* until a request takes it */
    ARRAY(struct open_file) files;
    struct kernel_symbols *kernel;
    struct chunk_packer *packer, *quick_packer;
    struct buffer payload, chunk, message;
};

static struct open_file *find_file(struct bundler *bundler, uint32_t id)
{
    array_each (file, &bundler->files)
        if (file->id == id)
            return file;
    return NULL;
}

static void close_file(struct bundler *bundler, uint32_t id)
{
    struct open_file *file = find_file(bundler, id);

    if (!file)
        return;
    elf_copy_free(file->copy);
    *file = bundler->files.items[--bundler->files.count];
}

static bool work_on_elf(struct bundler *bundler, const struct bundler_request *request,
                        struct bundler_reply *reply, struct error *err)
{
    struct open_file *file = find_file(bundler, request->file.id);

    if (!file) {
        struct elf_copy *copy = elf_copy_open(&bundler->given_fd, request, err);

        if (!copy)
            return false;
        array_push(&bundler->files, (struct open_file){request->file.id, copy});
        file = array_last(&bundler->files);
    }
    if (request->action == BUNDLER_IDENTIFY)
        return elf_copy_identify(file->copy, reply, err);
    return elf_copy_next_chunk(file->copy, request, reply, &bundler->payload, err);
}

static bool work(struct bundler *bundler, const struct bundler_request *request,
                 struct bundler_reply *reply, struct error *err)
{
    switch (request->action) {
    case BUNDLER_IDENTIFY:
    case BUNDLER_COPY:
        return work_on_elf(bundler, request, reply, err);
    case BUNDLER_CLOSE:
        close_file(bundler, request->file.id);
        return true;
    case BUNDLER_READ_JIT:
        return jit_read(bundler->given_fd, request, reply, &bundler->payload, err);
    case BUNDLER_KERNEL_SYMBOLS:
        bundler->kernel = bundler->kernel ?: kernel_symbols_new(&bundler->given_fd);
        return kernel_symbols_put(bundler->kernel, request, &bundler->payload, err);
    }
    return fail(err, "the request is not known");
}

static bool read_exactly(void *data, size_t size)
{
    for (ssize_t got; size; size -= (size_t)got, data = (char *)data + got)
        if ((got = read(STDIN_FILENO, data, size)) <= 0)
            return false;
    return true;
}

static bool read_request(struct bundler *bundler, struct bundler_request *request)
{
    size_t budget_bytes = SIZE_MAX;
    uint32_t length;
    char token;

    for (int fd; receive_token(STDIN_FILENO, &token, &fd) && token == TOKEN_FILE;) {
        close_fd(&bundler->given_fd);
        bundler->given_fd = fd;
    }
    bundler->message.size = 0;
    return token == TOKEN_REQUEST && read_exactly(&length, sizeof length) &&
           read_exactly(buffer_room(&bundler->message, length), length) &&
           wire_decode(&bundler_request_schema, (struct bytes){bundler->message.data, length},
                       request, &budget_bytes, &(struct error){0});
}

/* `refusal` is why it may not work at all, or NULL. */
static bool answer(struct bundler *bundler, const struct bundler_request *request,
                   const struct error *refusal)
{
    struct bundler_reply reply = {0};
    struct error err = refusal ? *refusal : (struct error){0};

    bundler->payload.size = bundler->chunk.size = bundler->message.size = 0;
    if (refusal || !work(bundler, request, &reply, &err)) {
        reply = (struct bundler_reply){err.cause, (uint32_t)err.code};
    } else if (bundler->payload.size) {
        struct chunk_header header = chunk_stamp_header(request->stamp);

        chunk_pack(request->file_bytes < LARGE_FILE_BYTES ? bundler->packer : bundler->quick_packer,
                   &header, buffer_bytes(&bundler->payload), &bundler->chunk);
        reply.chunk = bundler->chunk;
    }
    close_fd(&bundler->given_fd);
    bundler_message_put(&bundler_reply_schema, &reply, &bundler->message);
    return write_all(STDIN_FILENO, bundler->message.data, bundler->message.size);
}

void bundler_main(void)
{
    struct error refusal = {0};

    prctl(PR_SET_NAME, "ringtape-bundle");
    child_keep_only_as_input(STDIN_FILENO);

    bool is_confined = confine_this_process(&refusal);
    struct bundler bundler = {-1, .packer = chunk_packer_new(ZSTD_LEVEL),
                              .quick_packer = chunk_packer_new(QUICK_LEVEL)};

    for (struct bundler_request request = {0};
         read_request(&bundler, &request) &&
         answer(&bundler, &request, is_confined ? NULL : &refusal);)
        wire_free(&bundler_request_schema, &request);
    _exit(EXIT_SUCCESS);
}
