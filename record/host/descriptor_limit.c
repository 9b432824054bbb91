#include "record/host/descriptor_limit.h"

#include <sys/resource.h>

#include "format/support/memory.h"

enum { SPARE_DESCRIPTORS = 512 }; /* for the output, /proc and the bundle */

uint64_t descriptor_limit(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

bool descriptor_limit_leave_room_after(int fd)
{
    rlim_t needed = (rlim_t)fd + SPARE_DESCRIPTORS;
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || needed < limit.rlim_cur)
        return true;
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){2 * needed, MAX(2 * needed, limit.rlim_max)}) < 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return needed < descriptor_limit();
}
