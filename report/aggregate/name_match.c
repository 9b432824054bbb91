#include "report/aggregate/name_match.h"

#include "format/support/hash.h"
#include "format/support/text.h"

struct named_side {
    const struct profile *profile;
    struct interner image_names; /* as they are in the profile */
    ARRAY(const char *) images, files;
    u32_array functions; /* in `names` */
};

struct name_match {
    struct named_side before, after;
    struct interner names;
};

static const char digits[] = "0123456789", hex_digits[] = "0123456789abcdef";

/* The length of a part at `at` that changes from build to build, or 0. */
static size_t unstable_length(const char *at)
{
    static const char *const clones[] = {".isra",     ".constprop", ".part",       ".cold",
                                         ".lto_priv", ".llvm",      ".localalias", ".__uniq"};
    enum { RUST_HASH_DIGITS = 16 };

    if (starts_with(at, " [clone .") && strchr(at, ']'))
        return strcspn(at, "]") + 1;
    if (starts_with(at, "::h") && strspn(at + 3, hex_digits) == RUST_HASH_DIGITS)
        return 3 + RUST_HASH_DIGITS;
    if (starts_with(at, "/0x") || starts_with(at, ".0x"))
        return 3 + strspn(at + 3, hex_digits);
    for (size_t i = 0; *at == '.' && i < COUNT_OF(clones); i++) {
        size_t length = strlen(clones[i]);

        if (!starts_with(at, clones[i]))
            continue;
        if (at[length] == '.' && strspn(at + length + 1, digits))
            return length + 1 + strspn(at + length + 1, digits);
        if (!at[length] && !same_string(clones[i], ".part"))
            return length;
    }
    return 0;
}

void put_stable_name(struct buffer *out, const char *name)
{
    static const char lambda[] = "$$Lambda$";

    while (*name) {
        size_t length = strchr(" :/.", *name) ? unstable_length(name) : 0;

        if (*name == '$' && starts_with(name, lambda)) {
            buffer_put_string(out, "$$Lambda");
            length = strlen(lambda) + strspn(name + strlen(lambda), digits);
        }
        if (length)
            name += length;
        else
            buffer_put_u8(out, (uint8_t)*name++);
    }
}

static void name_side(struct named_side *side, const struct profile *profile,
                      struct interner *names)
{
    struct buffer name = {0};

    side->profile = profile;
    array_each (image, &profile->images) {
        array_push(&side->images, image->name);
        interner_add(&side->image_names, string_bytes(image->name));
    }
    array_each (file, &profile->files)
        array_push(&side->files, file->path);
    array_each (function, &profile->functions) {
        name.size = 0;
        put_stable_name(&name, function->name);
        array_push(&side->functions, interner_add(names, buffer_bytes(&name)));
    }
    buffer_free(&name);
}

/* Whether the function is named, and in an image whose name the other side lacks. */
static bool may_have_moved(const struct named_side *side, const struct named_side *other,
                           size_t function)
{
    const struct profile_function *row = &side->profile->functions.items[function];

    return !row->unnamed &&
           !interner_find(&other->image_names,
                          string_bytes(side->profile->images.items[row->image].name));
}

/* An image that only `before` has takes the name of a new one that has most of its functions. */
static void follow_renames(struct name_match *match)
{
    struct named_side *before = &match->before, *after = &match->after;
    uint32_t *new_image_of_name = memory_zeroed(match->names.entries.count + 1, sizeof(uint32_t));
    uint32_t *named_counts = memory_zeroed(before->images.count, sizeof(uint32_t));
    struct id_map votes = {0};

    for (size_t i = 1; i < after->functions.count; i++)
        if (may_have_moved(after, before, i))
            new_image_of_name[after->functions.items[i]] = after->profile->functions.items[i].image;
    for (size_t i = 1; i < before->functions.count; i++)
        named_counts[before->profile->functions.items[i].image] += may_have_moved(before, after, i);
    for (size_t i = 1; i < before->functions.count; i++) {
        uint32_t old_image = before->profile->functions.items[i].image;
        uint32_t new_image = new_image_of_name[before->functions.items[i]];
        uint32_t count = id_map_get(&votes, old_image, new_image) + 1;

        if (!new_image || !may_have_moved(before, after, i))
            continue;
        id_map_set(&votes, old_image, new_image, count);
        if (count > named_counts[old_image] / 2)
            before->images.items[old_image] = after->images.items[new_image];
    }
    id_map_free(&votes);
    free(named_counts);
    free(new_image_of_name);
}

static uint64_t build_hash(const struct profile_image *image)
{
    return hash_pair(hash_bytes(string_bytes(image->name)),
                     hash_bytes(build_id_bytes(&image->build_id)));
}

/* Offsets mean something only within one build. Elsewhere, an image's unnamed code is one row. */
static void fold_unnamed(struct named_side *side, const struct named_side *other,
                         struct interner *names)
{
    const struct profile *profile = side->profile;
    struct id_map other_builds = {0};

    array_each (image, &other->profile->images)
        if (image->build_id.size)
            id_map_set(&other_builds, build_hash(image), 0, true);
    for (size_t i = 1; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];

        if (function->unnamed && *function->name != '[' &&
            !id_map_get(&other_builds, build_hash(&profile->images.items[function->image]), 0))
            side->functions.items[i] = interner_add(names, string_bytes("[unnamed]"));
    }
    id_map_free(&other_builds);
}

/* The next longer ending of `path` that starts at a folder or at its name; NULL after the last. */
static const char *previous_ending(const char *path, const char *ending)
{
    enum { MAX_ENDING_BYTES = 512 };

    if (ending == path || strlen(ending) > MAX_ENDING_BYTES)
        return NULL;

    const char *slash = memrchr(path, '/', (size_t)(ending - path) - 1);

    return slash ? slash + 1 : path;
}

/*
 * Notes each ending of each path that the other side lacks, with its row; UINT32_MAX for several.
 */
static void index_endings(const struct named_side *side, const struct named_side *other,
                          struct id_map *rows)
{
    struct interner shared = {0};

    array_each (path, &other->files)
        interner_add(&shared, string_bytes(*path));
    for (uint32_t row = 1; row < side->files.count; row++) {
        const char *path = side->files.items[row];

        if (interner_find(&shared, string_bytes(path)))
            continue;
        for (const char *end = path + strlen(path); (end = previous_ending(path, end));) {
            uint64_t key = hash_bytes(string_bytes(end));
            uint32_t known = id_map_get(rows, key, 0);
            bool is_other =
                known == UINT32_MAX || (known && !same_string(side->files.items[known], path));

            id_map_set(rows, key, 0, is_other ? UINT32_MAX : row);
        }
    }
    interner_free(&shared);
}

/*
 * A file of `before` takes the path that ends like its own, if on each side only one path ends so.
 */
static void follow_folders(struct name_match *match)
{
    struct named_side *before = &match->before, *after = &match->after;
    struct id_map old_rows = {0}, new_rows = {0};

    index_endings(before, after, &old_rows);
    index_endings(after, before, &new_rows);
    for (uint32_t row = 1; row < before->files.count; row++) {
        const char *path = before->files.items[row];

        for (const char *end = path + strlen(path); (end = previous_ending(path, end));) {
            uint64_t key = hash_bytes(string_bytes(end));
            uint32_t old_row = id_map_get(&old_rows, key, 0),
                     new_row = id_map_get(&new_rows, key, 0);

            if (old_row && old_row != UINT32_MAX && new_row && new_row != UINT32_MAX &&
                same_string(before->profile->files.items[old_row].path, path))
                before->files.items[row] = after->files.items[new_row];
        }
    }
    id_map_free(&old_rows);
    id_map_free(&new_rows);
}

struct name_match *name_match_new(const struct profile *before, const struct profile *after)
{
    struct name_match *match = NEW(struct name_match);

    name_side(&match->before, before, &match->names);
    name_side(&match->after, after, &match->names);
    follow_renames(match);
    follow_folders(match);
    fold_unnamed(&match->before, &match->after, &match->names);
    fold_unnamed(&match->after, &match->before, &match->names);
    return match;
}

static void free_side(struct named_side *side)
{
    interner_free(&side->image_names);
    array_free(&side->images);
    array_free(&side->files);
    array_free(&side->functions);
}

void name_match_free(struct name_match *match)
{
    if (!match)
        return;
    free_side(&match->before);
    free_side(&match->after);
    interner_free(&match->names);
    free(match);
}

static const struct named_side *side_of(const struct name_match *match,
                                        const struct profile *profile)
{
    return profile == match->before.profile ? &match->before : &match->after;
}

const char *name_match_image(const struct name_match *match, const struct profile *profile,
                             uint32_t image)
{
    return side_of(match, profile)->images.items[image];
}

const char *name_match_function(const struct name_match *match, const struct profile *profile,
                                uint32_t function)
{
    return interner_text(&match->names, side_of(match, profile)->functions.items[function]);
}

const char *name_match_file(const struct name_match *match, const struct profile *profile,
                            uint32_t file)
{
    return side_of(match, profile)->files.items[file];
}
