/* The values of opreport's and opannotate's options. */
#pragma once

#include "format/support/options.h"
#include "report/command/settings.h"

option_setter option_demangling; /* enum demangling */
option_setter option_sort_keys;  /* u32_array of enum sort_key */
option_setter option_verbose;    /* bool */
option_setter option_list;       /* string_array; splits the value in `argv` at its commas */
option_setter option_merge;      /* checked and ignored: profiles are always merged */
option_setter option_for_conv;   /* struct console, told that binaries are conv's business */
option_setter option_xml;        /* refused */
option_setter option_output_dir; /* refused */

/* -v, -? and --usage. */
void respell_help_and_version(int argc, char **argv);

bool is_verbose_levels(const char *word);
