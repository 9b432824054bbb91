/* What printf would write for the numbers in every row, at a tenth of its cost. */
#pragma once

#include "format/support/buffer.h"

void put_decimal(struct buffer *out, uint64_t number);
/* As "%.2f". */
void put_hundredths(struct buffer *out, double number);
