/* The limit on open descriptors, which a target of many threads or processes outgrows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

uint64_t descriptor_limit(void);
/* Raises it, if it can, when `fd` is near it. False if `fd` is still near it. */
bool descriptor_limit_leave_room_after(int fd);
