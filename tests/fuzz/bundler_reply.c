/* What a bundler that a file has taken over might send to rec. */
#include "record/bundler/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct chunk_stamp stamp = {1, 2, 3};

static void parse(struct bytes message)
{
    struct bundler_reply reply = {0};
    const struct elf_facts *facts = &reply.facts;
    struct chunk chunk;

    if (bundler_reply_parse(message, stamp, &reply, &(struct error){0})) {
        if ((facts->debug_name && strchr(facts->debug_name, '/')) ||
            (facts->shared_name && strchr(facts->shared_name, '/')))
            abort();
        if (reply.chunk.size &&
            (!chunk_parse_header(buffer_bytes(&reply.chunk), &chunk) ||
             chunk.header.kind != TAPE_BUNDLE || chunk_end(&chunk) != reply.chunk.size))
            abort();
    }
    wire_free(&bundler_reply_schema, &reply);
}

/* Checksums would keep a fuzzer out, so the input also changes the bytes of a good chunk. */
static void parse_with_changed_chunk(const uint8_t *data, size_t size)
{
    static struct chunk_packer *packer;
    struct chunk_header header = chunk_stamp_header(stamp);
    struct bundler_reply reply = {0};
    struct buffer message = {0};

    packer = packer ?: chunk_packer_new(1);
    chunk_pack(packer, &header, (struct bytes){data, size}, &reply.chunk);
    if (size >= 3) {
        reply.chunk.data[data[0] % reply.chunk.size] ^= data[1];
        reply.chunk.size -= MIN(reply.chunk.size, data[2] / 8);
    }
    wire_encode(&bundler_reply_schema, &reply, &message);
    parse(buffer_bytes(&message));
    buffer_free(&reply.chunk);
    buffer_free(&message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse((struct bytes){data, size});
    parse_with_changed_chunk(data, size);
    return 0;
}
