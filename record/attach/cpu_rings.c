#include "record/attach/cpu_rings.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "format/support/file.h"
#include "record/attach/plan.h"

/* Any exec writes more than this, so the bundle sees its files at once; a thread's birth less. */
enum { SIDE_BAND_WAKE_BYTES = 256 };

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void close_ring(struct owned_ring *owned)
{
    if (owned->ring.control)
        munmap(owned->ring.control, page_bytes() + owned->ring.size);
    owned->ring.control = NULL;
    close_fd(&owned->fd);
}

static bool open_ring(struct owned_ring *owned, uint32_t cpu, size_t size, size_t wake_bytes,
                      struct error *err)
{
    struct perf_event_attr attr = plan_dummy_event();

    attr.disabled = attr.watermark = attr.comm = 1;
    attr.wakeup_watermark = (uint32_t)wake_bytes;
    owned->fd = perf_event_open(&attr, 0, (int)cpu, 0);
    if (owned->fd < 0)
        return fail_errno(err, errno, "cannot open an event on CPU %u", cpu);

    uint8_t *memory =
        mmap(NULL, page_bytes() + size, PROT_READ | PROT_WRITE, MAP_SHARED, owned->fd, 0);

    if (memory == MAP_FAILED)
        return fail_errno(err, errno, "cannot map a ring of %s", format_size(size).text);
    owned->ring = (struct ring){(void *)memory, memory + page_bytes(), size};
    return true;
}

bool cpu_rings_open(struct cpu_rings *rings, uint32_t cpu, struct ring_sizes sizes,
                    size_t wake_bytes, struct error *err)
{
    *rings = (struct cpu_rings){cpu, {.fd = -1}, {.fd = -1}};
    if (open_ring(&rings->samples, cpu, sizes.samples_bytes, wake_bytes, err) &&
        open_ring(&rings->side_band, cpu, sizes.side_band_bytes, SIDE_BAND_WAKE_BYTES, err))
        return true;
    cpu_rings_close(rings);
    return false;
}

void cpu_rings_close(struct cpu_rings *rings)
{
    close_ring(&rings->samples);
    close_ring(&rings->side_band);
}

uint64_t ring_sizes_total(struct ring_sizes sizes)
{
    return sizes.samples_bytes + sizes.side_band_bytes + 2 * page_bytes();
}

bool ring_sizes_shrink(struct ring_sizes *sizes)
{
    uint64_t min_bytes = MAX(16 * KIB, page_bytes());

    if (sizes->side_band_bytes >= sizes->samples_bytes && sizes->side_band_bytes > min_bytes)
        sizes->side_band_bytes /= 2;
    else if (sizes->samples_bytes > min_bytes)
        sizes->samples_bytes /= 2;
    else
        return false;
    return true;
}

void cpu_rings_flush_loss(const struct cpu_rings *rings, enum tape_kind kind)
{
    int fd = kind == TAPE_SAMPLES ? rings->samples.fd : rings->side_band.fd;
    char name[16] = "";
    cpu_set_t before, there;

    CPU_ZERO(&there);
    CPU_SET(rings->cpu, &there);
    if (sched_getaffinity(0, sizeof before, &before) < 0 ||
        sched_setaffinity(0, sizeof there, &there) < 0)
        return;
    /* Taking its own name again writes a COMM. */
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    prctl(PR_GET_NAME, name);
    prctl(PR_SET_NAME, name);
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    sched_setaffinity(0, sizeof before, &before);
}
