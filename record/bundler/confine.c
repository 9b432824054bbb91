#include "record/bundler/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/support/memory.h"

enum { NOBODY = 65534 };

#define ARGUMENT_IS(index, value)                                                                  \
    {                                                                                              \
        index, SCMP_CMP_EQ, value                                                                  \
    }
#define NOT_EXECUTABLE                                                                             \
    {                                                                                              \
        2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0                                                        \
    }

static const struct {
    int call;
    struct scmp_arg_cmp condition; /* none if its operator is 0 */
} allowed[] = {
    /* The channel. */
    {SCMP_SYS(recvmsg), ARGUMENT_IS(0, STDIN_FILENO)},
    {SCMP_SYS(write), ARGUMENT_IS(0, STDIN_FILENO)},
    /* Files that it is given. */
    {SCMP_SYS(read)},
    {SCMP_SYS(pread64)},
    {SCMP_SYS(lseek)},
    {SCMP_SYS(fstat)},
    {SCMP_SYS(fcntl), ARGUMENT_IS(1, F_GETFL)},
    {SCMP_SYS(close)},
    /* Memory. */
    {SCMP_SYS(mmap), NOT_EXECUTABLE},
    {SCMP_SYS(mprotect), NOT_EXECUTABLE},
    {SCMP_SYS(mremap)},
    {SCMP_SYS(munmap)},
    {SCMP_SYS(madvise), ARGUMENT_IS(2, MADV_DONTNEED)},
    {SCMP_SYS(brk)},
    /* The C library's own needs. */
    {SCMP_SYS(futex)},
    {SCMP_SYS(clock_gettime)},
    {SCMP_SYS(exit_group)},
};

static bool drop_privileges(struct error *err)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    /*
     * Only a process that may change its user can do these, and one that may not goes on as it is.
     */
    for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
        capability++;
    if (geteuid() == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0) {
        setgroups(0, NULL);
        if (setresuid(NOBODY, NOBODY, NOBODY) != 0 && errno != EPERM && errno != EINVAL)
            return fail_errno(err, errno, "cannot leave root");
    }
    if (syscall(SYS_capset, &header, none) != 0)
        return fail_errno(err, errno, "cannot drop capabilities");
    /* Other processes of that user must not get at its files. A change of user resets both. */
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return true;
}

bool confine_this_process(struct error *err)
{
    if (!drop_privileges(err))
        return false;

    /* Loading the filter also sets no_new_privs. */
    scmp_filter_ctx filter = allocated(seccomp_init(SCMP_ACT_ERRNO(EPERM)));
    int result = 0;

    for (size_t i = 0; i < COUNT_OF(allowed) && !result; i++)
        result = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, allowed[i].call,
                                        allowed[i].condition.op != 0, &allowed[i].condition);
    result = result ?: seccomp_load(filter);
    seccomp_release(filter);
    return !result || fail_errno(err, -result, "cannot load a seccomp filter");
}
