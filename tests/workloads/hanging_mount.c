/*
 * hanging_mount FOLDER FILE: mounts a FUSE file system in which every name is FILE. Once the file
 * "hang" exists it takes requests and answers none, so that whoever asked cannot even be killed.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FILE_NODE = 2, BLOCK_BYTES = 1 << 20 };

static void reply(int device, const struct fuse_in_header *request, int error, void *data,
                  size_t size)
{
    struct fuse_out_header header = {(uint32_t)(sizeof header + size), -error, request->unique};
    struct iovec parts[] = {{&header, sizeof header}, {data, size}};

    if (writev(device, parts, 2) < 0)
        perror("hanging_mount");
}

static struct fuse_attr attributes_of(uint64_t node, int file)
{
    return (struct fuse_attr){.ino = node,
                              .size = (uint64_t)lseek(file, 0, SEEK_END),
                              .mode = 0755 | (node == FILE_NODE ? S_IFREG : S_IFDIR),
                              .nlink = 1};
}

static void serve(int device, int file, const struct fuse_in_header *request)
{
    static char block[BLOCK_BYTES];
    struct fuse_init_out init = {.major = FUSE_KERNEL_VERSION, .minor = 26, .max_write = 4096};
    struct fuse_entry_out entry = {.nodeid = FILE_NODE, .attr = attributes_of(FILE_NODE, file)};
    struct fuse_attr_out attributes = {.attr = attributes_of(request->nodeid, file)};
    struct fuse_open_out opened = {0};
    const struct fuse_read_in *range = (const void *)(request + 1);

    if (request->opcode == FUSE_INIT)
        reply(device, request, 0, &init, sizeof init);
    else if (request->opcode == FUSE_LOOKUP)
        reply(device, request, 0, &entry, sizeof entry);
    else if (request->opcode == FUSE_GETATTR)
        reply(device, request, 0, &attributes, sizeof attributes);
    else if (request->opcode == FUSE_OPEN)
        reply(device, request, 0, &opened, sizeof opened);
    else if (request->opcode == FUSE_READ)
        reply(device, request, 0, block,
              (size_t)pread(file, block, range->size, (off_t)range->offset));
    else if (request->opcode != FUSE_FORGET && request->opcode != FUSE_BATCH_FORGET)
        reply(device, request, ENOSYS, NULL, 0);
}

int main(int argc, char **argv)
{
    static uint64_t request[BLOCK_BYTES / sizeof(uint64_t)];
    int device = open("/dev/fuse", O_RDWR), file = argc == 3 ? open(argv[2], O_RDONLY) : -1;
    char options[80];

    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
    if (file < 0 || mount("hanging", argv[1], "fuse", 0, options) != 0) {
        perror("hanging_mount");
        return 1;
    }
    close(open("mounted", O_WRONLY | O_CREAT, 0666));
    while (read(device, request, sizeof request) > 0)
        if (access("hang", F_OK) != 0)
            serve(device, file, (const void *)request);
    return 0;
}
