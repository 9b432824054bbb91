#include "record/output/in_use.h"

#include <fcntl.h>

#include "format/support/file.h"

/* Unlike flock(), this kind of lock can be asked about without taking it. */
void tape_mark_in_use(int fd)
{
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
}

bool tape_is_in_use(int folder_fd, const char *path)
{
    struct flock lock = {.l_type = F_RDLCK};
    int fd = openat(folder_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    bool in_use = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

    close_fd(&fd);
    return in_use;
}
