/* The value of --time. */
#include "report/history/time_window.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint64_t now_epoch_ns = 1698541200 * NS_PER_S;
    char *text = string_copy_n(size ? (const char *)data : "", size);
    struct time_window window;
    struct error err;

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    if (time_window_parse(text, now_epoch_ns, now_epoch_ns, &window, &err))
        free(time_window_describe(&window));
    free(text);
    return 0;
}
