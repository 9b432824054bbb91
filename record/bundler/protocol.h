/*
 * What rec says to the bundler, and what it gets back.
 *
 * rec sends tokens of one byte. TOKEN_FILE comes with a descriptor, for the next request.
 * TOKEN_REQUEST is followed by a 32-bit length and a request, which gets one reply with a length
 * of its own. A request takes a few milliseconds, so a large file needs many.
 *
 * The bundler parses what the target chose, so a reply is as untrusted as those files.
 */
#pragma once

#include "format/bundle.h"
#include "format/chunk.h"

/* The bundler is rec itself, started under this name. */
#define BUNDLER_NAME "ringtape-bundler"

enum { TOKEN_FILE = 'F', TOKEN_REQUEST = 'R' };
enum { BUNDLER_MAX_MESSAGE_BYTES = 8 << 20, BUNDLER_DIGEST_BYTES = 16 };

enum bundler_action {
    BUNDLER_IDENTIFY, /* takes an ELF file as number `file.id`, or goes on with it. Gives `facts` */
    BUNDLER_COPY,     /* gives the next chunk of a file that is identified */
    BUNDLER_CLOSE,
    BUNDLER_READ_JIT,       /* takes a JIT file, and gives a chunk of it */
    BUNDLER_KERNEL_SYMBOLS, /* takes /proc/kallsyms the first time, and gives those near `spots` */
};

/* How far a JIT file has been copied. If it no longer ends so there, it was written anew. */
struct jit_position {
    uint64_t done_bytes;
    uint64_t tail_hash;
};

/* What differs between the headers of bundle chunks. */
struct chunk_stamp {
    uint64_t recording, time_ns;
    uint32_t sequence, binary;
};

struct chunk_header chunk_stamp_header(struct chunk_stamp stamp);

struct bundler_request {
    enum bundler_action action;
    enum bundle_level level;
    struct chunk_stamp stamp; /* of the chunk, if the reply has one */
    /* Each chunk repeats these, with what the bundler adds. The second only if it has a `file`. */
    struct bundle_file file;
    struct bundle_sighting sighting;
    uint64_t file_bytes, modified_ns; /* as the opener saw them */

    uint64_t mapped_offset; /* of code in the file, which may be an archive */
    bool is_vdso;           /* it is copied whole, as no other copy of its code may be at hand */
    bool is_debug_file;     /* it is wanted for a binary, and has no code */

    struct jit_position position;
    uint64_t after_ns, time_ns; /* of the piece */
    bool skips;                 /* only the position of the end is wanted */

    u64_array spots; /* see KERNEL_SPOT_BYTES */
    bool modules_changed;
    bool completely; /* code that is newer than the table must not wait */
};

/* A spot is an aligned run of the kernel's addresses, known by its first. */
enum { KERNEL_SPOT_BYTES = 256 };

struct elf_facts {
    struct buffer digest; /* empty if there is nothing to copy */
    struct build_id build_id;
    uint64_t offset, size; /* within an archive; else 0 */
    bool has_names;        /* a symbol table or DWARF */
    uint32_t checksum;     /* of a debug file without a build id */

    /* The files that it refers to. Names have no slash, and may be empty. */
    bool needs_debug_file;
    char *debug_name;
    uint32_t debug_checksum;
    char *shared_name;
    struct build_id shared_id;
};

struct bundler_reply {
    char *failure;       /* or empty */
    uint32_t code;       /* the errno behind it */
    bool more;           /* the same request has more to do */
    bool has_names_done; /* of a copy: all that is left are unwind tables and the like */
    struct buffer chunk; /* ready for the tape; or empty */
    struct elf_facts facts;
    struct jit_position position;
    bool rewritten;
};

extern const struct wire_schema bundler_request_schema, bundler_reply_schema, elf_facts_schema;

/* Appends the length and the message. */
void bundler_message_put(const struct wire_schema *schema, const void *message, struct buffer *out);

/*
 * Decodes a reply into zeroed memory, which needs wire_free() in any case, and checks all that rec
 * relies on. Its chunk must have `stamp`, and is not unpacked.
 */
bool bundler_reply_parse(struct bytes bytes, struct chunk_stamp stamp, struct bundler_reply *reply,
                         struct error *err);
