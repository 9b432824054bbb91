/*
 * The framing that tapes and profiles share: a header in a skippable zstd frame, then the payload
 * in a zstd frame of its own. doc/tape-format.md has the bytes.
 */
#pragma once

#include "format/support/buffer.h"

enum chunk_format { CHUNK_FORMAT_TAPE, CHUNK_FORMAT_PROFILE };

enum {
    CHUNK_VERSION = 2,
    CHUNK_HEADER_BYTES = 80,
    CHUNK_MAX_HEADER_BYTES = 512,
    CHUNK_MAX_PAYLOAD_BYTES = 32 << 20,
    CHUNK_MAX_PACKED_BYTES = 33 << 20,
};

/* (recording, segment, kind, sequence) is a chunk's identity: a repeat counts once. */
struct chunk_header {
    enum chunk_format format;
    uint16_t kind;
    uint64_t recording; /* random */
    uint32_t segment;
    uint32_t sequence; /* from 0, for each kind in each segment */
    uint64_t first_ns, last_ns;
    uint32_t count; /* of the samples in it */
    union {
        uint32_t
            side_band_count; /* a sample chunk needs its segment's side-band chunks below this */
        uint32_t binary;     /* a bundle chunk holds only pieces of this ELF file; or 0 */
    };
};

struct chunk_packer;

/* `level` is zstd's. One packer serves one thread. */
struct chunk_packer *chunk_packer_new(int level);
void chunk_packer_free(struct chunk_packer *packer);
/* Appends the whole chunk to `out`. The payload is at most CHUNK_MAX_PAYLOAD_BYTES. */
void chunk_pack(struct chunk_packer *packer, const struct chunk_header *header,
                struct bytes payload, struct buffer *out);

/* A chunk in a file. */
struct chunk {
    struct chunk_header header;
    uint16_t version;
    uint64_t offset;       /* of its header */
    uint32_t header_bytes; /* later releases may write longer headers */
    uint32_t packed_bytes; /* 0 in a file that zstd has unpacked */
    uint32_t packed_crc;
    uint32_t payload_bytes;
};

static inline uint64_t chunk_end(const struct chunk *chunk)
{
    return chunk->offset + chunk->header_bytes +
           (chunk->packed_bytes ? chunk->packed_bytes : chunk->payload_bytes);
}

/* A profile is only good whole, so its checksums can wait for the threads that unpack it. */
static inline bool chunk_is_checked_late(const struct chunk *chunk)
{
    return chunk->header.format == CHUNK_FORMAT_PROFILE;
}

/* Whether `bytes` start with a header whose checksum holds. Leaves `chunk->offset` 0. */
bool chunk_parse_header(struct bytes bytes, struct chunk *chunk);

/* Whether `bytes` are one whole chunk with this header, and no more. It is not unpacked. */
bool chunk_is_exactly(struct bytes bytes, const struct chunk_header *header);

typedef ARRAY(struct chunk) chunk_array;

struct chunk_index {
    chunk_array chunks;     /* in file order */
    chunk_array broken;     /* a good header, but the rest is cut short or changed */
    uint64_t file_bytes;    /* the file's size when it was read */
    uint64_t damaged_bytes; /* in no good chunk */
    uint64_t damaged_places;
    bool ends_in_damage;
};

/*
 * Lists a seekable file's chunks without unpacking them, checks their checksums, and finds the
 * next chunk after damage. Fails only if the file cannot be read, or is of a newer version.
 */
bool chunk_index_read(int fd, struct chunk_index *index, struct error *err);
void chunk_index_free(struct chunk_index *index);

struct chunk_unpacker;

/* One unpacker serves one thread. */
struct chunk_unpacker *chunk_unpacker_new(void);
void chunk_unpacker_free(struct chunk_unpacker *unpacker);
/* The payload is aligned to 8 bytes, and lasts until the next call. */
bool chunk_unpack(struct chunk_unpacker *unpacker, int fd, const struct chunk *chunk,
                  struct bytes *payload, struct error *err);

enum file_kind {
    FILE_EMPTY,
    FILE_TAPE,
    FILE_PROFILE,
    FILE_PERF_DATA,
    FILE_ZSTD,
    FILE_GZIP,
    FILE_ELF,
    FILE_TEXT,
    FILE_OTHER,
};

/* What a file is, going by its first bytes; 512 are enough. */
enum file_kind file_kind_of(struct bytes start);
/* "a tape", "an ELF binary"... */
const char *file_kind_name(enum file_kind kind);
