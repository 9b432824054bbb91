#include "format/bundle.h"

#include "format/support/text.h"

#define WIRE_STRUCT struct bundle_file
static const struct wire_field file_fields[] = {
    WIRE_FIELD(1, U32, id),
    WIRE_FIELD(2, U32, kind),
    WIRE_FIELD(3, STRING, path),
    WIRE_FIELD(4, U64, time_ns),
    WIRE_FIELD(5, BUILD_ID, build_id),
    WIRE_FIELD(6, BUFFER, content_hash),
    WIRE_FIELD(7, U32, major),
    WIRE_FIELD(8, U32, minor),
    WIRE_FIELD(9, U64, inode),
    WIRE_FIELD(10, U64, changed_ns),
    WIRE_FIELD(11, U64, modified_s),
    WIRE_FIELD(12, U64, size),
    WIRE_FIELD(13, U32, pid),
    WIRE_FIELD(14, BOOL, reduced),
    WIRE_FIELD(15, BOOL, from_jvm),
    WIRE_FIELD(16, BOOL, keeps_frame_pointer),
    WIRE_FIELD(17, U32, binary),
    WIRE_FIELD(18, BUFFER, digest),
    WIRE_FIELD(19, U64, code_hash),
};
const struct wire_schema bundle_file_schema = WIRE_SCHEMA(file_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct bundle_piece
static const struct wire_field piece_fields[] = {
    WIRE_FIELD(1, U32, file),    WIRE_FIELD(2, U64, offset),   WIRE_FIELD(3, U64, time_ns),
    WIRE_FIELD(4, BUFFER, data), WIRE_FIELD(5, U64, after_ns),
};
static const struct wire_schema piece_schema = WIRE_SCHEMA(piece_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct bundle_symbol
static const struct wire_field symbol_fields[] = {
    WIRE_FIELD(1, U64, address),
    WIRE_FIELD(2, U64, size),
    WIRE_FIELD(3, STRING, name),
    WIRE_FIELD(4, STRING, module),
};
static const struct wire_schema symbol_schema = WIRE_SCHEMA(symbol_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct bundle_omission
static const struct wire_field omission_fields[] = {
    WIRE_FIELD(1, STRING, path), WIRE_FIELD(2, STRING, reason), WIRE_FIELD(3, BOOL, rewritten),
    WIRE_FIELD(4, U32, major),   WIRE_FIELD(5, U32, minor),     WIRE_FIELD(6, U64, inode),
};
static const struct wire_schema omission_schema = WIRE_SCHEMA(omission_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct bundle_sighting
static const struct wire_field sighting_fields[] = {
    WIRE_FIELD(1, U32, file),       WIRE_FIELD(2, U32, major),    WIRE_FIELD(3, U32, minor),
    WIRE_FIELD(4, U64, inode),      WIRE_FIELD(5, U64, from_ns),  WIRE_FIELD(6, U64, to_ns),
    WIRE_FIELD(7, U64, elf_offset), WIRE_FIELD(8, U64, elf_size),
};
const struct wire_schema bundle_sighting_schema = WIRE_SCHEMA(sighting_fields);
#undef WIRE_STRUCT

#define WIRE_STRUCT struct tape_bundle
static const struct wire_field bundle_fields[] = {
    WIRE_NESTED(1, MESSAGES, files, bundle_file_schema),
    WIRE_NESTED(2, MESSAGES, pieces, piece_schema),
    WIRE_NESTED(3, MESSAGES, kernel_symbols, symbol_schema),
    WIRE_NESTED(4, MESSAGES, omissions, omission_schema),
    WIRE_NESTED(5, MESSAGES, sightings, bundle_sighting_schema),
};
const struct wire_schema tape_bundle_schema = WIRE_SCHEMA(bundle_fields);

struct bundle_sighting bundle_sighting_of(const struct tape_mapping *mapping)
{
    /* The kernel puts a 64-bit process's vdso above 4 GiB. */
    if (same_string(mapping->path, "[vdso]"))
        return (struct bundle_sighting){.inode = mapping->start > UINT32_MAX ? 64 : 32};
    return (struct bundle_sighting){
        .major = mapping->major, .minor = mapping->minor, .inode = mapping->inode};
}
