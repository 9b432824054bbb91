/* Shaped like the vdso of many kernels: its entry point only jumps to a static function. */
#include "tests/workloads/burn.h"

static SEPARATE long body(long value)
{
    return value * value + 1;
}

static SEPARATE long other_body(long value)
{
    return value * value + 2;
}

long __vdso_clock_gettime(long value);
long __vdso_clock_gettime(long value)
{
    return body(value);
}

long ordinary_function(long value);
long ordinary_function(long value)
{
    return other_body(value);
}
