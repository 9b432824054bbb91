#include "record/bundler/protocol.h"

#include <limits.h>

#include "format/support/text.h"

enum { MAX_FAILURE_BYTES = 512 };

#define WIRE_STRUCT struct jit_position
static const struct wire_field position_fields[] = {
    WIRE_FIELD(1, U64, done_bytes),
    WIRE_FIELD(2, U64, tail_hash),
};
static const struct wire_schema position_schema = WIRE_SCHEMA(position_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct bundler_request
static const struct wire_field request_fields[] = {
    WIRE_FIELD(1, U32, action),
    WIRE_FIELD(2, U32, level),
    WIRE_NESTED(3, MESSAGE, file, bundle_file_schema),
    WIRE_NESTED(4, MESSAGE, sighting, bundle_sighting_schema),
    WIRE_FIELD(5, U64, file_bytes),
    WIRE_FIELD(6, U64, modified_ns),
    WIRE_FIELD(7, U64, mapped_offset),
    WIRE_FIELD(8, BOOL, is_debug_file),
    WIRE_NESTED(9, MESSAGE, position, position_schema),
    WIRE_FIELD(10, U64, after_ns),
    WIRE_FIELD(11, U64, time_ns),
    WIRE_FIELD(12, BOOL, skips),
    WIRE_FIELD(13, U64S, spots),
    WIRE_FIELD(14, BOOL, modules_changed),
    WIRE_FIELD(15, BOOL, completely),
    WIRE_FIELD(16, U64, stamp.recording),
    WIRE_FIELD(17, U64, stamp.time_ns),
    WIRE_FIELD(18, U32, stamp.sequence),
    WIRE_FIELD(19, BOOL, is_vdso),
    WIRE_FIELD(20, U32, stamp.binary),
};
const struct wire_schema bundler_request_schema = WIRE_SCHEMA(request_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct elf_facts
static const struct wire_field facts_fields[] = {
    WIRE_FIELD(1, BUFFER, digest),
    WIRE_FIELD(2, BUILD_ID, build_id),
    WIRE_FIELD(3, U64, offset),
    WIRE_FIELD(4, U64, size),
    WIRE_FIELD(5, BOOL, has_names),
    WIRE_FIELD(6, U32, checksum),
    WIRE_FIELD(7, BOOL, needs_debug_file),
    WIRE_FIELD(8, STRING, debug_name),
    WIRE_FIELD(9, U32, debug_checksum),
    WIRE_FIELD(10, STRING, shared_name),
    WIRE_FIELD(11, BUILD_ID, shared_id),
};
const struct wire_schema elf_facts_schema = WIRE_SCHEMA(facts_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct bundler_reply
static const struct wire_field reply_fields[] = {
    WIRE_FIELD(1, STRING, failure),
    WIRE_FIELD(2, U32, code),
    WIRE_FIELD(3, BOOL, more),
    WIRE_FIELD(4, BOOL, has_names_done),
    WIRE_FIELD(5, BUFFER, chunk),
    WIRE_NESTED(7, MESSAGE, facts, elf_facts_schema),
    WIRE_NESTED(8, MESSAGE, position, position_schema),
    WIRE_FIELD(9, BOOL, rewritten),
};
const struct wire_schema bundler_reply_schema = WIRE_SCHEMA(reply_fields);
#undef WIRE_STRUCT

void bundler_message_put(const struct wire_schema *schema, const void *message, struct buffer *out)
{
    size_t start = out->size;

    buffer_put_u32(out, 0);
    wire_encode(schema, message, out);

    uint32_t length = (uint32_t)(out->size - start - sizeof length);

    memcpy(out->data + start, &length, sizeof length);
}

static bool is_base_name(const char *name)
{
    return strlen(or_empty(name)) <= NAME_MAX && !strchr(or_empty(name), '/');
}

struct chunk_header chunk_stamp_header(struct chunk_stamp stamp)
{
    return (struct chunk_header){CHUNK_FORMAT_TAPE,         TAPE_BUNDLE,
                                 stamp.recording,           .sequence = stamp.sequence,
                                 .first_ns = stamp.time_ns, .last_ns = stamp.time_ns,
                                 .binary = stamp.binary};
}

bool bundler_reply_parse(struct bytes bytes, struct chunk_stamp stamp, struct bundler_reply *reply,
                         struct error *err)
{
    const struct elf_facts *facts = &reply->facts;
    struct chunk_header header = chunk_stamp_header(stamp);
    size_t budget_bytes = 2 * (size_t)BUNDLER_MAX_MESSAGE_BYTES;

    if (bytes.size <= BUNDLER_MAX_MESSAGE_BYTES &&
        wire_decode(&bundler_reply_schema, bytes, reply, &budget_bytes, err) &&
        strlen(reply->failure) <= MAX_FAILURE_BYTES && is_base_name(facts->debug_name) &&
        is_base_name(facts->shared_name) &&
        (!facts->digest.size || facts->digest.size == BUNDLER_DIGEST_BYTES) &&
        (!reply->chunk.size || chunk_is_exactly(buffer_bytes(&reply->chunk), &header)))
        return true;
    return fail(err, "the bundler gave a malformed reply");
}
