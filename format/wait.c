#include "format/wait.h"

const char *waker_type_name(enum waker_type type)
{
    static const char *const names[WAKER_TYPE_END] = {"", "thread", "process", "interrupt",
                                                      "timer"};

    return names[type < WAKER_TYPE_END ? type : WAKER_UNKNOWN];
}

sample_field_list wait_fields(void)
{
    static struct sample_field fields[WAIT_FIELD_END] = {
        [WAIT_FIELD_FLAGS] = {"flags"},
        [WAIT_FIELD_WAKER] = {"waker"},
        [WAIT_FIELD_WAKER_THREAD] = {"waker_thread"},
        [WAIT_FIELD_WAKER_STACK] = {"waker_stack"},
        [WAIT_FIELD_LENGTH] = {"length", .unit = UNIT_NANOSECONDS},
        [WAIT_FIELD_SYSCALL] = {"syscall"},
    };

    return (sample_field_list){fields, WAIT_FIELD_END, WAIT_FIELD_END};
}

struct bytes wait_record_waker_chain(const void *raw, size_t size)
{
    if (size <= WAIT_RECORD_BYTES)
        return (struct bytes){0};
    return (struct bytes){(const uint8_t *)raw + WAIT_RECORD_BYTES,
                          MIN(size, sizeof(struct wait_record)) - WAIT_RECORD_BYTES};
}
