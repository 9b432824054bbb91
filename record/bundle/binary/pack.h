/* Writing one opened binary into the bundle, with the debug files that are installed for it. */
#pragma once

#include "record/bundle/access/locate.h"
#include "record/bundle/desk.h"

/* Appends the hash that format/content_hash.h describes. */
bool pack_hash_content(const struct desk *desk, const struct held_file *file, struct buffer *hash,
                       struct error *err);

/* `identity` has the id, which is also the group, and the build id or the content's hash. */
bool pack_binary(const struct desk *desk, const struct mapped *mapped, const struct held_file *file,
                 const struct bundle_file *identity, struct error *err);
