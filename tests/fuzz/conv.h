/* What the targets that run the whole of conv share. */
#pragma once

#include "convert/run.h"
#include "format/profile_file.h"
#include "tests/fuzz/input.h"

/* Closes `input`. Whatever conv accepts must give a profile that rpt accepts. */
static inline void run_conv(struct fuzz_file input, size_t choice)
{
    static char *const modes[] = {"--dump", "--check", "-j2", "-j1", "-j1", "-j1", "-j1"};
    char *mode = modes[choice % COUNT_OF(modes)];
    struct fuzz_file output = fuzz_file_of(NULL, 0);
    char *argv[] = {"conv", mode, input.path, "-o", output.path, NULL};
    bool converts = mode[1] == 'j';

    if (convert_run(converts ? 5 : 3, argv) == 0 && converts) {
        struct profile profile = {0};
        struct error err;
        struct profile_reader *reader = profile_reader_open(output.path, &profile, &err);

        if (!reader)
            abort();
        profile_reader_free(reader);
        profile_free(&profile);
    }
    close(input.fd);
    close(output.fd);
}
