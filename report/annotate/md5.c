#include "report/annotate/md5.h"

#include <math.h>

enum { BLOCK_BYTES = 64, STEPS = 64 };

static void mix_block(uint32_t state[4], const uint32_t sines[STEPS], const uint8_t *block)
{
    static const uint8_t rotations[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3], words[16];

    memcpy(words, block, sizeof words);
    for (unsigned step = 0; step < STEPS; step++) {
        const uint32_t mixes[] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
        const unsigned picks[] = {step, 5 * step + 1, 3 * step + 5, 7 * step};
        unsigned round = step / 16, rotation = rotations[round][step % 4];
        uint32_t sum = a + mixes[round] + sines[step] + words[picks[round] % 16];

        a = d;
        d = c;
        c = b;
        b += sum << rotation | sum >> (32 - rotation);
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
}

struct md5 md5_of(struct bytes data)
{
    uint32_t state[4] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476}, sines[STEPS];
    uint8_t tail[2 * BLOCK_BYTES] = {0};
    size_t rest = data.size % BLOCK_BYTES;
    uint64_t bits = data.size * 8;
    size_t tail_bytes = rest + sizeof bits < BLOCK_BYTES ? BLOCK_BYTES : 2 * BLOCK_BYTES;
    struct md5 digest;

    for (unsigned step = 0; step < STEPS; step++)
        sines[step] = (uint32_t)(fabs(sin(step + 1)) * 0x1p32);
    for (size_t at = 0; at < data.size - rest; at += BLOCK_BYTES)
        mix_block(state, sines, data.data + at);
    if (rest)
        memcpy(tail, data.data + data.size - rest, rest);
    tail[rest] = 0x80;
    memcpy(tail + tail_bytes - sizeof bits, &bits, sizeof bits);
    for (size_t at = 0; at < tail_bytes; at += BLOCK_BYTES)
        mix_block(state, sines, tail + at);
    memcpy(digest.bytes, state, sizeof digest.bytes);
    return digest;
}
