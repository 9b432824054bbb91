/*
 * The numbers of the jitdump format, which Linux specifies in
 * tools/perf/Documentation/jitdump-specification.txt, and of Ringtape's own records in it. Agents
 * that run inside other programs use this header too, so it includes nothing.
 */
#pragma once

enum jitdump_record_kind {
    JITDUMP_LOAD,
    JITDUMP_MOVE,
    JITDUMP_LINES,
    JITDUMP_CLOSE,
    JITDUMP_UNWIND,

    /* doc/jitdump-records.md gives the layouts. Other readers skip these. */
    JITDUMP_INLINES = 0x52540001,
    JITDUMP_METHODS,
    JITDUMP_SCOPES,
    JITDUMP_UNUSED,
};

/* A flag of JITDUMP_METHODS: they may have been at their handles for a while. */
enum { JITDUMP_METHODS_ARE_LATE = 1 };
