/* Runs on each sampling event, before the kernel writes the sample. */
#include "record/runtime/frames/frames.bpf.h"

/* The kernel offers the helpers that read memory only under a licence that goes with the GPL. */
char licence[] SEC("license") = "Dual BSD/GPL";

SEC("perf_event")
int ringtape_frames(void *context)
{
    return runtime_frames_send(context);
}
