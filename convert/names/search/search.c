#include "convert/names/search/search.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "convert/names/search/download.h"
#include "convert/names/search/folder_index.h"
#include "convert/names/search/proof.h"
#include "format/support/file.h"
#include "format/support/hash.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct searcher {
    const struct image_search *places;
    struct downloader *downloader;
    struct folder_index symbol_index;
    struct buffer boot_id;
    struct utsname host;
    string_array roots;         /* of file systems: --sysroot, then this machine's */
    string_array debug_folders; /* laid out as SYSTEM_DEBUG_FOLDER is */
};

struct searcher *searcher_new(const struct image_search *places, const struct console *console)
{
    struct searcher *searcher = NEW(struct searcher);

    searcher->places = places;
    searcher->downloader = downloader_new(console);
    uname(&searcher->host);
    if (read_file_at(AT_FDCWD, "/proc/sys/kernel/random/boot_id", KIB, &searcher->boot_id))
        searcher->boot_id.size = strcspn(buffer_string(&searcher->boot_id), "\n");
    if (places->sysroot)
        array_push(&searcher->roots, string_copy(places->sysroot));
    array_push(&searcher->roots, string_copy(""));
    array_each (folder, &places->symbol_paths) {
        array_push(&searcher->debug_folders, string_copy(*folder));
        array_push(&searcher->debug_folders, string_printf("%s" SYSTEM_DEBUG_FOLDER, *folder));
    }
    array_each (root, &searcher->roots)
        array_push(&searcher->debug_folders, string_printf("%s" SYSTEM_DEBUG_FOLDER, *root));
    return searcher;
}

void searcher_free(struct searcher *searcher)
{
    if (!searcher)
        return;
    downloader_free(searcher->downloader);
    folder_index_free(&searcher->symbol_index);
    buffer_free(&searcher->boot_id);
    string_array_free(&searcher->roots);
    string_array_free(&searcher->debug_folders);
    free(searcher);
}

bool searcher_is_same_boot(const struct searcher *searcher, const struct tape_header *header)
{
    return searcher->boot_id.size &&
           bytes_equal(buffer_bytes(&searcher->boot_id), string_bytes(or_empty(header->boot_id)));
}

bool searcher_is_same_perf_host(const struct searcher *searcher, const struct tape_header *header)
{
    return recorded_by_perf(header) &&
           same_string(or_empty(header->host), searcher->host.nodename) &&
           same_string(or_empty(header->kernel_release), searcher->host.release);
}

enum file_proof searcher_proof(const struct searcher *searcher, const struct tape_header *header,
                               const struct tape_mapping *mapping, const char *path,
                               uint64_t time_ns)
{
    if (!recorded_by_perf(header))
        return searcher_is_same_boot(searcher, header) && unchanged_since(path, header, time_ns)
                   ? PROOF_INODE
                   : PROOF_NONE;
    /* perf.data has no boot id, and may have no inode, no host name and no time of day. */
    if (searcher->places->sysroot)
        return PROOF_TRUST;
    if ((*or_empty(header->host) && !same_string(header->host, searcher->host.nodename)) ||
        (header->realtime_ns && !unchanged_since(path, header, time_ns)))
        return PROOF_NONE;
    if (mapping->inode)
        return PROOF_INODE;
    return searcher_is_same_perf_host(searcher, header) ? PROOF_TRUST : PROOF_NONE;
}

struct build_id_text format_build_id(const struct build_id *build_id)
{
    struct build_id_text hex = {""};

    for (size_t i = 0; i < build_id->size; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", build_id->data[i]);
    return hex;
}

static char *build_id_path(const char *folder, const struct build_id *build_id, const char *ending)
{
    struct build_id_text hex = format_build_id(build_id);

    return string_printf("%s/.build-id/%.2s/%s%s", folder, hex.text, hex.text + 2, ending);
}

char *search_perf_cache_path(const struct searcher *searcher, const struct build_id *build_id,
                             const char *kind)
{
    if (!searcher->places->build_id_cache || !build_id->size)
        return NULL;
    return build_id_path(searcher->places->build_id_cache, build_id, kind);
}

/* The length of the path up to and with its last slash. */
static int folder_length(const char *path)
{
    return (int)(path_base_name(path) - path);
}

enum fitness { UNFIT, FIT_IF_NO_BETTER, FIT };

/* A search in progress. */
struct hunt {
    struct searcher *searcher;
    const struct recorded_file *recorded;
    struct search_result *result;
    /* Fills `err` only if the file is worth a warning. */
    enum fitness (*judge)(const struct hunt *hunt, struct elf_file *file, struct error *err);
    enum fitness best;
    struct debug_link link;
    const struct elf_file *binary; /* whose debug file is sought; may be NULL */
};

static void note_refusal(struct search_result *result, const char *path, enum unnamed_cause cause,
                         const char *reason)
{
    if (*result->refusal || !*reason)
        return;
    result->cause = cause;
    snprintf(result->refusal, sizeof result->refusal, "%.500s is not used: %.500s", path, reason);
}

/* Takes ownership of `path`, which may be NULL. */
static void try_path(struct hunt *hunt, char *path)
{
    struct error err = {0};
    struct elf_file *file = path && hunt->best != FIT ? elf_file_open(path, &err) : NULL;
    enum fitness fitness = file ? hunt->judge(hunt, file, &err) : UNFIT;

    if (fitness == FIT && file->damage)
        fitness = FIT_IF_NO_BETTER;
    if (file && fitness == UNFIT)
        note_refusal(hunt->result, path, UNNAMED_WRONG_FILE, err.cause);
    else if (!file && (!err.code || err.code == EACCES))
        note_refusal(hunt->result, path, err.code ? UNNAMED_NO_FILE : UNNAMED_DAMAGED_FILE,
                     err.cause);
    if (fitness > hunt->best) {
        elf_file_close(hunt->result->file);
        hunt->result->file = file;
        hunt->best = fitness;
    } else {
        elf_file_close(file);
    }
    free(path);
}

static void try_build_id(struct hunt *hunt, const char *ending)
{
    if (hunt->recorded->build_id.size)
        array_each (folder, &hunt->searcher->debug_folders)
            try_path(hunt, build_id_path(*folder, &hunt->recorded->build_id, ending));
}

static void try_symbol_paths(struct hunt *hunt, const char *path, const char *ending)
{
    array_each (folder, &hunt->searcher->places->symbol_paths) {
        try_path(hunt, string_printf("%s/%s%s", *folder, path_base_name(path), ending));
        try_path(hunt, string_printf("%s/%s%s", *folder, path + (*path == '/'), ending));
    }
}

static void try_perf_cache(struct hunt *hunt, const char *kind)
{
    try_path(hunt, search_perf_cache_path(hunt->searcher, &hunt->recorded->build_id, kind));
}

/* The places that cost more than a few system calls. */
static void try_last_resorts(struct hunt *hunt, enum download_kind kind)
{
    struct searcher *searcher = hunt->searcher;
    const struct recorded_file *recorded = hunt->recorded;
    string_array paths = {0};

    if (hunt->best == FIT || !recorded->build_id.size)
        return;
    folder_index_find(&searcher->symbol_index, &searcher->places->symbol_paths, &recorded->build_id,
                      &paths);
    array_each (path, &paths)
        try_path(hunt, *path);
    array_free(&paths);
    if (hunt->best != FIT && !recorded->offline)
        try_path(hunt, downloader_fetch(searcher->downloader, kind, &recorded->build_id,
                                        path_base_name(recorded->paths.items[0])));
}

static enum fitness judge_binary(const struct hunt *hunt, struct elf_file *file, struct error *err)
{
    /* Without its code it is a debug file, whose program headers are not the original's. */
    bool has_code = !file->sections.count;

    array_each (section, &file->sections)
        has_code |= (section->flags & SHF_EXECINSTR) && section->stored.size;
    if (!has_code && same_build_id(&file->build_id, &hunt->recorded->build_id))
        return UNFIT;
    return prove_recorded(file, hunt->recorded, err) && has_code ? FIT : UNFIT;
}

void search_binary(struct searcher *searcher, const struct recorded_file *recorded,
                   struct search_result *result)
{
    struct hunt hunt = {searcher, recorded, result, judge_binary};
    bool on_trust = !recorded->build_id.size && recorded->proof == PROOF_TRUST;

    *result = (struct search_result){.cause = UNNAMED_NO_FILE};
    if (recorded->given_path)
        try_path(&hunt, string_copy(recorded->given_path));
    /* Trust covers one place only. */
    if (on_trust && !recorded->given_path)
        try_path(&hunt, string_printf("%s%s", searcher->roots.items[0], recorded->paths.items[0]));
    if (on_trust)
        return;
    array_each (path, &recorded->paths) {
        array_each (root, &searcher->roots)
            if (**path == '/')
                try_path(&hunt, string_printf("%s%s", *root, *path));
        try_symbol_paths(&hunt, *path, "");
    }
    try_build_id(&hunt, "");
    try_perf_cache(&hunt, "/elf");
    try_perf_cache(&hunt, "/vdso");
    try_perf_cache(&hunt, "");
    try_last_resorts(&hunt, DOWNLOAD_BINARY);
}

static enum fitness judge_debug_file(const struct hunt *hunt, struct elf_file *file,
                                     struct error *err)
{
    const struct build_id *build_id = &hunt->recorded->build_id;

    if (build_id->size && (file->build_id.size || !*hunt->link.name)) {
        if (!prove_build_id(file, build_id, err))
            return UNFIT;
    } else if (!*hunt->link.name || !same_string(path_base_name(file->path), hunt->link.name)) {
        return UNFIT;
    } else if (crc32_z(0, file->bytes.data, file->bytes.size) != hunt->link.checksum) {
        error_set(err, 0, false, "it is from another build (its checksum differs)");
        return UNFIT;
    }
    if (hunt->binary && !prove_same_addresses(file, hunt->binary, err))
        return UNFIT;
    if (elf_file_section_named(file, ".debug_info"))
        return FIT;
    return file->damage || elf_file_section_of_type(file, SHT_SYMTAB) ? FIT_IF_NO_BETTER : UNFIT;
}

static void try_debug_link(struct hunt *hunt, const char *root, const char *path)
{
    int length = folder_length(path);

    try_path(hunt, string_printf("%s%.*s%s", root, length, path, hunt->link.name));
    try_path(hunt, string_printf("%s%.*s.debug/%s", root, length, path, hunt->link.name));
}

static void try_debug_places(struct hunt *hunt, const char *path)
{
    if (*hunt->link.name && *path == '/') {
        char *linked = string_printf("%.*s%s", folder_length(path), path, hunt->link.name);

        array_each (root, &hunt->searcher->roots)
            try_debug_link(hunt, *root, path);
        try_symbol_paths(hunt, linked, "");
        array_each (folder, &hunt->searcher->debug_folders)
            try_path(hunt, string_printf("%s%s", *folder, linked));
        free(linked);
    }
    try_symbol_paths(hunt, path, ".debug");
    try_symbol_paths(hunt, path, "");
    array_each (folder, &hunt->searcher->debug_folders) {
        if (*path != '/')
            break;
        try_path(hunt, string_printf("%s%s.debug", *folder, path));
        try_path(hunt, string_printf("%s%s", *folder, path));
    }
}

void search_debug_file(struct searcher *searcher, const struct recorded_file *recorded,
                       struct elf_file *binary, struct search_result *result)
{
    struct hunt hunt = {searcher, recorded, result, judge_debug_file, .binary = binary};

    *result = (struct search_result){.cause = UNNAMED_NO_FILE};
    hunt.link = binary ? elf_debug_link(binary) : (struct debug_link){""};
    if (!recorded->build_id.size && !*hunt.link.name)
        return;
    if (recorded->given_path)
        try_path(&hunt, string_copy(recorded->given_path));
    try_build_id(&hunt, ".debug");
    if (binary && binary->status.st_size && *hunt.link.name)
        try_debug_link(&hunt, "", binary->path);
    array_each (path, &recorded->paths)
        try_debug_places(&hunt, *path);
    try_perf_cache(&hunt, "/debug");
    try_last_resorts(&hunt, DOWNLOAD_DEBUG_FILE);
}

void search_list_places(const struct searcher *searcher, const char *path, const char *near,
                        string_array *places)
{
    const char *name = path_base_name(path);

    if (*path == '/')
        array_each (root, &searcher->roots)
            array_push(places, string_printf("%s%s", *root, path));
    else
        array_push(places, string_printf("%.*s%s", folder_length(near), near, path));
    array_push(places, string_printf("%.*s%s", folder_length(near), near, name));
    array_each (folder, &searcher->places->symbol_paths) {
        array_push(places, string_printf("%s/%s", *folder, name));
        array_push(places, string_printf("%s/%s", *folder, path + (*path == '/')));
    }
}

static enum fitness judge_shared_file(const struct hunt *hunt, struct elf_file *file,
                                      struct error *err)
{
    file->build_id = elf_shared_id(file);
    return prove_build_id(file, &hunt->recorded->build_id, err) ? FIT : UNFIT;
}

void search_shared_file(struct searcher *searcher, struct elf_file *debug_file,
                        const struct shared_link *link, struct search_result *result)
{
    struct recorded_file recorded = {.build_id = link->id};
    struct hunt hunt = {searcher, &recorded, result, judge_shared_file};
    /* A relative link starts from the file itself, and not from its symbolic link in .build-id. */
    char *near = realpath(debug_file->path, NULL) ?: string_copy(debug_file->path);
    string_array places = {0};

    *result = (struct search_result){.cause = UNNAMED_NO_FILE};
    array_push(&recorded.paths, string_copy(link->path));
    try_build_id(&hunt, ".debug");
    search_list_places(searcher, link->path, near, &places);
    array_each (place, &places)
        try_path(&hunt, *place);
    try_last_resorts(&hunt, DOWNLOAD_DEBUG_FILE);
    array_free(&places);
    string_array_free(&recorded.paths);
    free(near);
}
