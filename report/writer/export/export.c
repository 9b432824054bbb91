#include "report/writer/export/export.h"

const struct writer *const export_writers[] = {
    &folded_writer,    &pprof_writer,   &speedscope_writer, &firefox_writer,
    &callgrind_writer, &samples_writer, &svg_writer,        NULL,
};
