/*
 * What a masked sample looks like on the tape. The mask keeps a word of the program's only if it
 * points into executable memory or into the sampled stack.
 *
 * - In a stack copy, a dropped word is 0. So there, 0 always means unknown.
 *   A pointer into the stack stays only if it is aligned, and points above its own place.
 * - A dropped register is MASKED_WORD, and a register that was 0 stays 0.
 * - In the user part of the kernel's chain, an entry outside executable memory becomes MASKED_WORD,
 *   or stays 0. The chain ends before the second such entry in a row.
 *
 * A runtime may hand the mask a further range, such as that of the handles in its interpreter's
 * frames. It maps its jitdump as executable, with the range's start for the offset and with the
 * range's size. The kernel reports that like any code, and so before any sample that needs it.
 *
 * Below 4 GiB a program's own numbers would pass for such handles. There they stay only in two
 * places of an interpreter's frame, which is known by its link: a pointer up the stack, two words
 * below a return address. The far place needs a handle in the near one.
 */
#pragma once

#include <stdint.h>

/* No code and no stack lies at this address. */
#define MASKED_WORD UINT64_C(1)

enum { SMALL_HANDLE_NEAR_WORDS = 2, SMALL_HANDLE_FAR_WORDS = 7 }; /* below the link */

/* A smaller offset is a true one. */
#define MIN_HANDED_ADDRESS (UINT64_C(1) << 24)

/* In a sample's `misc`: some code of the process may have been unknown to the mask. */
enum { MASK_IN_DOUBT = 1 << 11 };
