/* Other tools' formats. Each is one file here and one row below; doc/exports.md describes them. */
#pragma once

#include "report/writer/writer.h"

extern const struct writer folded_writer, pprof_writer, speedscope_writer, firefox_writer,
    callgrind_writer, samples_writer, svg_writer;

/* Ends with NULL. */
extern const struct writer *const export_writers[];
