#include "report/writer/table/number.h"

#include <math.h>

void put_decimal(struct buffer *out, uint64_t number)
{
    char digits[20], *end = digits + sizeof digits, *start = end;

    do {
        *--start = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    buffer_put(out, start, (size_t)(end - start));
}

void put_hundredths(struct buffer *out, double number)
{
    double scaled = 100 * number;
    bool is_small = !signbit(scaled) && scaled < 1e6;
    uint32_t hundredths = is_small ? (uint32_t)lround(scaled) : 0;

    /* Near a tie, the product's own rounding might decide it. */
    if (!is_small || fabs(scaled - hundredths) > 0.499999) {
        buffer_printf(out, "%.2f", number);
        return;
    }
    put_decimal(out, hundredths / 100);
    buffer_put_u8(out, '.');
    buffer_put_u8(out, (uint8_t)('0' + hundredths / 10 % 10));
    buffer_put_u8(out, (uint8_t)('0' + hundredths % 10));
}
