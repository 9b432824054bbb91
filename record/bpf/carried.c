#include "record/bpf/carried.h"

#include <errno.h>
#include <unistd.h>

struct bpf_object *carried_open(struct bytes object_file, const char *name, struct error *err)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = name);

    if (!getenv("RINGTAPE_BPF_LOG"))
        libbpf_set_print(NULL);

    struct bpf_object *object = bpf_object__open_mem(object_file.data, object_file.size, &options);

    if (!object)
        error_set(err, errno, false, "cannot read the BPF program %s", name);
    return object;
}

bool carried_load(struct bpf_object *object, struct error *err)
{
    int code = -bpf_object__load(object);

    if (!code)
        return true;
    if (code == EPERM)
        error_set(err, 0, false, "loading BPF programs needs root, or CAP_BPF and CAP_PERFMON%s",
                  geteuid() ? "" : ", and no lockdown or seccomp filter that forbids it");
    else if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        error_set(err, 0, false, "this kernel is built without CONFIG_DEBUG_INFO_BTF");
    else
        error_set(err, code, false, "this kernel refuses the BPF program %s",
                  bpf_object__name(object));
    err->code = code;
    return false;
}
