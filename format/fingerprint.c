#include "format/fingerprint.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "format/support/file.h"
#include "format/support/text.h"

enum { END_BYTES = 4096 };

static uint64_t fingerprint_of_file(const char *path)
{
    uint8_t ends[2][END_BYTES] = {0};
    struct stat status;

    /* Opening a named pipe would already disturb its writer. */
    if (same_string(path, "-") || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    uint64_t size = (uint64_t)status.st_size;
    bool ok = fd >= 0 && read_at(fd, ends[0], END_BYTES, 0) >= 0 &&
              read_at(fd, ends[1], END_BYTES, size - MIN(size, END_BYTES)) >= 0;

    close_fd(&fd);
    return ok ? XXH64(ends, sizeof ends, size) : 0;
}

uint64_t fingerprint_of_files(const string_array *paths)
{
    uint64_t sum = 0;

    array_each (path, paths) {
        uint64_t fingerprint = fingerprint_of_file(*path);

        if (!fingerprint)
            return 0;
        sum += fingerprint;
    }
    return sum;
}
