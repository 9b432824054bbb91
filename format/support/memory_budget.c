#include "format/support/memory_budget.h"

bool budget_spend(size_t *budget_bytes, size_t bytes, struct error *err)
{
    if (bytes > *budget_bytes)
        return fail(err, "it would take more memory than any real recording does");
    *budget_bytes -= bytes;
    return true;
}
