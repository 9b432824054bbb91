#include "convert/input/perf/layout.h"

#include <errno.h>
#include <sys/stat.h>

#include "format/support/file.h"
#include "format/support/units.h"

#define MAX_SECTION_BYTES (64 * MIB)

enum { MAGIC_BYTES = 8, PIPE_HEADER_BYTES = 16, FILE_HEADER_BYTES = 104 };

static bool in_file(const struct perf_layout *layout, struct perf_section section)
{
    return section.offset <= layout->file_bytes &&
           section.size <= layout->file_bytes - section.offset;
}

bool perf_section_read(const struct perf_layout *layout, struct perf_section section,
                       struct buffer *out)
{
    out->size = 0;
    if (!in_file(layout, section) || section.size > MAX_SECTION_BYTES ||
        read_at(layout->file->fd, buffer_room(out, section.size), section.size, section.offset) !=
            (ssize_t)section.size)
        return false;
    out->size = section.size;
    return true;
}

/* A table behind the records has a section for each bit that is set. */
static void locate_features(struct perf_layout *layout, struct bytes bits)
{
    struct perf_section entry = {layout->records.offset + layout->records.size, sizeof entry};
    struct buffer bytes = {0};

    for (size_t feature = 0; feature < bits.size * 8; feature++) {
        if (!(bits.data[feature / 8] >> feature % 8 & 1))
            continue;
        perf_section_read(layout, entry, &bytes);
        entry.offset += entry.size;

        struct cursor cursor = cursor_over(buffer_bytes(&bytes));
        struct perf_section section = cursor_perf_section(&cursor);

        if (!cursor.failed && in_file(layout, section))
            layout->features[feature] = section;
        else
            layout->unfinished = true;
    }
    buffer_free(&bytes);
}

static bool parse_file_header(struct cursor *header, struct perf_layout *layout, struct error *err)
{
    layout->attr_bytes = cursor_u64(header);
    layout->attrs = cursor_perf_section(header);
    layout->records = cursor_perf_section(header);
    cursor_perf_section(header); /* the names of tracepoints, in old files */

    struct bytes feature_bits = cursor_bytes(header, PERF_FEATURE_BITS / 8);

    if (header->failed || !in_file(layout, layout->attrs) ||
        layout->records.offset > layout->file_bytes)
        return fail(err, "it is cut short or damaged before its first record");
    /* perf fills in the size when it ends in good order. */
    layout->unfinished = !layout->records.size || !in_file(layout, layout->records);
    if (layout->unfinished)
        layout->records.size = layout->file_bytes - layout->records.offset;
    else
        locate_features(layout, feature_bits);
    return true;
}

bool perf_layout_read(const struct input_file *file, struct perf_layout *layout, struct error *err)
{
    uint8_t bytes[FILE_HEADER_BYTES];
    ssize_t size = read_at(file->fd, bytes, sizeof bytes, 0);
    struct stat status;

    if (size < 0 || fstat(file->fd, &status) != 0)
        return fail_errno(err, errno, "cannot read it");
    *layout = (struct perf_layout){.file = file, .file_bytes = (uint64_t)status.st_size};

    struct cursor header = cursor_over((struct bytes){bytes, (size_t)size});

    cursor_skip(&header, MAGIC_BYTES);
    if (cursor_u64(&header) != PIPE_HEADER_BYTES)
        return parse_file_header(&header, layout, err);
    layout->records = (struct perf_section){header.offset, layout->file_bytes - header.offset};
    return true;
}
