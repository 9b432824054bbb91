#include "record/bundle/binary/vdso.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "format/support/file.h"

enum { MAX_VDSO_BYTES = 64 << 10, MAX_STEPS = 8 };

static bool repeat(const struct bundle_context *context, struct bundler_request request,
                   enum bundler_action action)
{
    struct bundler_reply reply = {0};
    struct error ignored;
    bool ok = true;

    request.action = action;
    for (int step = 0; ok && step < MAX_STEPS && (!step || reply.more); step++)
        ok = bundle_call(context, 0, request, &reply, &ignored);
    wire_free(&bundler_reply_schema, &reply);
    return ok;
}

/* The bundler takes only files, so the image is given to it in one. */
static bool put_image(const struct bundle_context *context, int fd, uint64_t start)
{
    struct tape_mapping mapping = {.start = start, .path = "[vdso]"};
    struct bundler_request request = {
        .file = {outbox_new_id(context->outbox), BUNDLE_ELF, mapping.path, now_ns()},
        .sighting = bundle_sighting_of(&mapping),
        .is_vdso = true,
    };
    struct stat status;

    if (fstat(fd, &status) != 0 || !bundler_link_give(context->bundler, fd, &(struct error){0}))
        return false;
    request.sighting.file = request.file.id;
    request.sighting.to_ns = UINT64_MAX;
    request.file_bytes = (uint64_t)status.st_size;
    request.modified_ns =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;

    bool ok = repeat(context, request, BUNDLER_IDENTIFY) && repeat(context, request, BUNDLER_COPY);

    return repeat(context, request, BUNDLER_CLOSE) && ok;
}

void vdso_put_own(const struct bundle_context *context)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

    /* The section table comes last. */
    if (header &&
        !(fd >= 0 &&
          write_all(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) &&
          put_image(context, fd, (uintptr_t)header))) {
        outbox_put_omission(
            context->outbox, 0,
            &(struct bundle_omission){"[vdso]", "it could not be handed to the bundler"});
        console_warn(context->console,
                     "cannot copy the vdso, so calls such as clock_gettime may lack names.");
    }
    close_fd(&fd);
}

bool vdso_put_of_process(const struct bundle_context *context, const struct mapped *mapped)
{
    size_t size = MIN(mapped->mapping.size, MAX_VDSO_BYTES);
    struct iovec local = {memory_alloc(size), size};
    struct iovec remote = {(void *)(uintptr_t)mapped->mapping.start, size};
    int fd = memfd_create("vdso", MFD_CLOEXEC);
    bool ok =
        fd >= 0 &&
        process_vm_readv((pid_t)mapped->family[0], &local, 1, &remote, 1, 0) == (ssize_t)size &&
        write_all(fd, local.iov_base, size) && put_image(context, fd, mapped->mapping.start);

    free(local.iov_base);
    close_fd(&fd);
    return ok;
}
