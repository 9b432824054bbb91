#include "record/attach/refusal.h"

#include <errno.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/host/host.h"
#include "record/target/proc.h"

#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#endif

/* The kernel gives its first user namespace this inode. */
#define FIRST_USER_NAMESPACE 0xeffffffd

enum { NO_SETTING = INT32_MIN, SECCOMP_FILTERING = 2 };

static uint64_t own_status(const char *key, int base)
{
    uint64_t number = 0;

    proc_read_status_number((uint32_t)getpid(), key, base, &number);
    return number;
}

static bool in_user_namespace(void)
{
    struct stat status;

    return stat("/proc/self/ns/user", &status) == 0 && status.st_ino != FIRST_USER_NAMESPACE;
}

/* Perf events heed only the capabilities that count on the whole host. */
static bool has_capability(int capability)
{
    return !in_user_namespace() && (own_status("CapEff:", 16) >> capability & 1);
}

static int paranoid_level(void)
{
    return (int)host_kernel_setting("perf_event_paranoid", NO_SETTING);
}

static const char *way_to_privilege(void)
{
    if (in_user_namespace())
        return "run it with sudo outside this user namespace, whose capabilities do not count";
    if (geteuid() == 0)
        return "give it CAP_PERFMON (docker run --cap-add PERFMON; SYS_ADMIN before Linux 5.8)";
    return "run it with sudo or CAP_PERFMON";
}

static bool fail_security_module(const char *what, struct error *err)
{
    error_set(err, 0, false,
              "the kernel refuses %s, although perf_event_paranoid (%d) and this "
              "process's capabilities allow it",
              what, paranoid_level());
    return fail_advice(err, "look in the kernel's log for a denial by SELinux, AppArmor or "
                            "lockdown.");
}

bool refusal_fail_paranoid(const char *what, int level, struct error *err)
{
    if (paranoid_level() <= level || has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN))
        return fail_security_module(what, err);
    error_set(err, 0, false,
              "%s needs privileges: perf_event_paranoid is %d, and only %d or less "
              "allows it without them",
              what, paranoid_level(), level);
    return fail_advice(err, "%s, or set 'sysctl kernel.perf_event_paranoid=%d'.",
                       way_to_privilege(), level);
}

static bool fail_all_events(int code, struct error *err)
{
    int level = paranoid_level();

    if (code == ENOSYS && level == NO_SETTING) {
        error_set(err, 0, false, "this kernel has no perf events");
        return fail_advice(err, "it needs CONFIG_PERF_EVENTS; sandboxes such as gVisor lack it.");
    }
    if (code == EACCES && level > 2 && !has_capability(CAP_SYS_ADMIN)) {
        error_set(err, 0, false,
                  "perf_event_paranoid is %d, at which Debian and Ubuntu allow no "
                  "profiling without CAP_SYS_ADMIN; CAP_PERFMON %s enough",
                  level, has_capability(CAP_PERFMON) ? "is not" : "may not be");
        return fail_advice(err, "run it with sudo, or set 'sysctl kernel.perf_event_paranoid=2'.");
    }
    if (code != EACCES && code != EPERM && code != ENOSYS)
        return fail_errno(err, code, "cannot open a perf event");
    if (own_status("Seccomp:", 10) != SECCOMP_FILTERING)
        return fail_security_module("perf events", err);
    error_set(err, code, false, "a seccomp filter, as containers have, refuses perf_event_open");
    return fail_advice(err, "record from the host with --pid or --cgroup, or allow the call "
                            "(docker run --cap-add PERFMON; in systemd, SystemCallFilter).");
}

bool permissions_probe(struct permissions *permissions, uint32_t cpu, struct error *err)
{
    struct perf_event_attr attr = dummy_event();
    int code = try_event(&attr, 0, -1);

    if (code)
        return fail_all_events(code, err);
    permissions->paranoid_level = paranoid_level();
    permissions->all_cpus = !try_event(&attr, -1, (int)cpu);
    attr.exclude_kernel = 0;
    permissions->kernel = !try_event(&attr, 0, -1);
    return true;
}

/* From the file alone, because a static program cannot use the name service. */
static struct short_text user_name(uint64_t uid)
{
    FILE *users = fopen("/etc/passwd", "re");
    struct short_text name;

    snprintf(name.text, sizeof name.text, "user %u", (unsigned)uid);
    for (const struct passwd *user; users && (user = fgetpwent(users));) {
        if (user->pw_uid == uid) {
            snprintf(name.text, sizeof name.text, "%s", user->pw_name);
            break;
        }
    }
    if (users)
        fclose(users);
    return name;
}

bool refusal_fail_process(uint32_t pid, struct error *err)
{
    uint64_t owner = getuid();

    proc_read_status_number(pid, "Uid:", 10, &owner);
    if (owner != getuid()) {
        error_set(err, 0, false, "cannot profile process %u: it belongs to %s, and you are %s", pid,
                  user_name(owner).text, user_name(getuid()).text);
        if (geteuid() == 0)
            return fail_advice(err, "%s.", way_to_privilege());
        return fail_advice(err, "run it as %s, or with sudo.", user_name(owner).text);
    }
    error_set(err, 0, false,
              "cannot profile process %u: it is yours, but it is not dumpable, or "
              "has a group or capabilities that you lack, as after a change of user",
              pid);
    return fail_advice(err, "%s.", way_to_privilege());
}

bool refusal_fail_locked_memory(uint64_t needed_bytes, size_t cpu_count, struct error *err)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_MEMLOCK, &limit);
    error_set(err, 0, false,
              "the smallest rings for %zu CPU%s need %s of locked memory; "
              "perf_event_mlock_kb gives all your processes together %d KiB a CPU, and 'ulimit -l' "
              "adds %s",
              cpu_count, plural(cpu_count), format_size(needed_bytes).text,
              (int)host_kernel_setting("perf_event_mlock_kb", 0), format_size(limit.rlim_cur).text);
    return fail_advice(err, "stop your other profilers, raise either limit, or run it with sudo "
                            "or CAP_IPC_LOCK.");
}
