#include "record/bundle/binary/vdso.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/uio.h>

#include "format/content_hash.h"
#include "record/bundle/bundler.h"
#include "record/bundle/elf/elf_file.h"

static struct bytes own_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

    if (!header)
        return (struct bytes){0};
    /* The section table comes last. */
    return (struct bytes){(const uint8_t *)header,
                          header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
}

static bool read_build_id(struct bytes image, struct build_id *id)
{
    struct elf_source source = elf_source_in_memory(&image);
    struct elf_file elf;
    struct error ignored;
    bool ok = elf_file_read(&elf, &source, &ignored);

    *id = elf.build_id;
    elf_file_free(&elf);
    return ok;
}

struct build_id own_vdso_build_id(void)
{
    struct build_id id;

    read_build_id(own_vdso(), &id);
    return id;
}

static bool put_image(struct outbox *outbox, struct bytes image, uint64_t start)
{
    struct tape_mapping mapping = {.start = start, .path = "[vdso]"};
    struct bundle_sighting sighting = bundle_sighting_of(&mapping);
    struct bundle_file about = {outbox_new_id(outbox), BUNDLE_ELF, mapping.path, now_ns(),
                                .size = image.size};
    struct content_hasher hasher = {0};
    struct error ignored;

    if (!read_build_id(image, &about.build_id) ||
        !outbox_put_piece(outbox, 0, about.id, 0, image, &ignored))
        return false;
    if (!about.build_id.size) {
        content_hasher_add(&hasher, image);
        content_hasher_finish(&hasher, &about.content_hash);
    }
    sighting.file = about.id;
    sighting.to_ns = UINT64_MAX;
    outbox_put_file(outbox, 0, &about);
    outbox_put_sighting(outbox, 0, &sighting);
    buffer_free(&about.content_hash);
    return true;
}

void vdso_put_own(struct outbox *outbox)
{
    struct bytes image = own_vdso();

    put_image(outbox, image, (uintptr_t)image.data);
}

bool vdso_put_of_process(struct outbox *outbox, const struct mapped *mapped)
{
    size_t size = MIN(mapped->mapping.size, ELF_PIECE_BYTES);
    struct iovec local = {memory_alloc(size), size};
    struct iovec remote = {(void *)(uintptr_t)mapped->mapping.start, size};
    bool ok =
        process_vm_readv((pid_t)mapped->family[0], &local, 1, &remote, 1, 0) == (ssize_t)size &&
        put_image(outbox, (struct bytes){local.iov_base, size}, mapped->mapping.start);

    free(local.iov_base);
    return ok;
}
