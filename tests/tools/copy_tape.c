/*
 * copy-tape TAPE HOST START_SECONDS: writes the tape to standard output as if that host had
 * recorded it at that time since the epoch. The tape must have one segment.
 */
#include "format/input_file.h"
#include "format/support/console.h"
#include "format/support/hash.h"
#include "format/support/units.h"
#include "format/tape.h"

static bool rewrite_header(struct bytes payload, char *host, uint64_t start_s, struct buffer *out,
                           struct error *err)
{
    struct tape_header header = {0};
    size_t budget_bytes = SIZE_MAX;
    bool ok = wire_decode(&tape_header_schema, payload, &header, &budget_bytes, err);

    free(header.host);
    header.host = string_copy(host);
    header.realtime_ns = start_s * NS_PER_S;
    out->size = 0;
    wire_encode(&tape_header_schema, &header, out);
    wire_free(&tape_header_schema, &header);
    return ok;
}

static bool copy(int fd, char *host, uint64_t start_s, struct error *err)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct chunk_packer *packer = chunk_packer_new(1);
    struct buffer header = {0}, packed = {0};
    struct chunk_index index;
    bool ok = chunk_index_read(fd, &index, err);

    for (struct chunk *chunk = index.chunks.items;
         ok && chunk < index.chunks.items + index.chunks.count; chunk++) {
        bool is_header = chunk->header.kind == TAPE_HEADER;
        struct bytes payload;

        ok = chunk_unpack(unpacker, fd, chunk, &payload, err) &&
             (!is_header || rewrite_header(payload, host, start_s, &header, err));
        chunk->header.recording ^= hash_pair(hash_bytes(string_bytes(host)), start_s);
        if (ok)
            chunk_pack(packer, &chunk->header, is_header ? buffer_bytes(&header) : payload,
                       &packed);
    }
    ok = ok &&
         ((fwrite(packed.data, 1, packed.size, stdout) == packed.size && fflush(stdout) == 0) ||
          fail(err, "cannot write"));
    chunk_index_free(&index);
    buffer_free(&packed);
    buffer_free(&header);
    chunk_packer_free(packer);
    chunk_unpacker_free(unpacker);
    return ok;
}

int main(int argc, char **argv)
{
    struct input_file file;
    struct error err = {0};
    uint64_t start_s;
    bool ok = (argc == 4 || fail_usage(&err, "usage: copy-tape TAPE HOST START_SECONDS")) &&
              parse_number(argv[3], &start_s, &err) && input_file_open(&file, argv[1], false, &err);

    if (ok) {
        ok = copy(file.fd, argv[2], start_s, &err);
        input_file_close(&file);
    }
    return ok ? 0 : console_fail(&(struct console){"copy-tape"}, &err);
}
