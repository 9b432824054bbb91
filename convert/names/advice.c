/* What to tell the user about an image that lacks names. */
#include "convert/names/image_private.h"
#include "format/support/text.h"

static bool belongs_to_distribution(const char *path)
{
    return (starts_with(path, "/usr/") && !starts_with(path, "/usr/local/")) ||
           starts_with(path, "/lib") || starts_with(path, "/bin/") || starts_with(path, "/sbin/");
}

static void advise_on_stripped(const struct image_files *files, struct buffer *advice)
{
    const char *path = image_files_path(files);
    bool has_build_id = files->recorded.build_id.size;

    if (same_string(path, "[vdso]"))
        buffer_printf(advice,
                      "The vdso names only its entry points: install the debug package of "
                      "Linux %s",
                      or_empty(files->header->kernel_release));
    else if (belongs_to_distribution(path))
        buffer_put_string(advice, "It is stripped: install its debug package (-dbgsym, -dbg or "
                                  "-debuginfo)");
    else if (has_build_id)
        buffer_put_string(advice, "It is stripped: put its debug file or an unstripped copy in a "
                                  "folder given to --symbol-path");
    else
        buffer_put_string(advice, "It is stripped and has no build id: record an unstripped build");
    if (has_build_id)
        buffer_put_string(advice, ", or name a server that has it in DEBUGINFOD_URLS");
}

static void advise_on_missing(const struct image_files *files, struct buffer *advice)
{
    const struct bundle_omission *omission =
        files->bundle
            ? bundle_omission_for(files->bundle, &files->recorded.mapping, image_files_path(files))
            : NULL;

    if (files->state == UNNAMED_NO_FILE)
        buffer_put_string(advice, "It was not found here");
    else
        buffer_printf(advice, "The file here is %s",
                      files->state == UNNAMED_WRONG_FILE ? "not the recorded one" : "damaged");
    if (omission)
        buffer_printf(advice, ", and " REC_NAME " could not bundle it (%s)", omission->reason);
    buffer_put_string(advice, ": ");
    if (files->recorded.build_id.size || files->recorded.content_hash.size)
        buffer_put_string(advice, "give the recorded one with --symbol-path or --sysroot");
    else if (recorded_by_perf(files->header))
        buffer_put_string(advice, "give a copy of the recording host's files with --sysroot");
    else if (omission)
        buffer_put_string(advice, "record as root, or from the program's start");
    else
        buffer_put_string(
            advice, "nothing on the tape identifies it, so record again with --bundle symbols");
}

char *image_advice(struct image *image)
{
    struct image_files *files = &image->files;
    struct buffer advice = {0};

    if (image_state(image) != NAMED)
        advise_on_missing(files, &advice);
    else if (files->files[FILE_BUNDLED] && files->files[FILE_BUNDLED]->has_holes)
        buffer_put_string(
            &advice, "The tape has only a part of its tables: give the file with --symbol-path");
    else if (image_files_report_damage(files))
        buffer_put_string(&advice, "A file is damaged: give a whole copy with --symbol-path");
    else if (image_symbols_of(image)->has_full_table)
        buffer_put_string(&advice, "Its symbol table leaves some code out: give its debug file "
                                   "with --symbol-path");
    else
        advise_on_stripped(files, &advice);
    if (files->recorded.build_id.size)
        buffer_printf(&advice, " (build id %s)", format_build_id(&files->recorded.build_id).text);
    buffer_put_u8(&advice, '.');
    return buffer_take_string(&advice);
}
