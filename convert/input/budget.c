#include "convert/input/budget.h"

#include "format/support/units.h"

#define LEAST_BUDGET_BYTES (640 * MIB)
#define TIMELINE_RESERVE_BYTES (192 * MIB)

enum { BUDGET_FOR_EACH_BYTE = 128, RECORD_BYTES = 192 /* at most, beside its text */ };

size_t budget_for_recording(uint64_t file_bytes)
{
    return MAX(BUDGET_FOR_EACH_BYTE * file_bytes, LEAST_BUDGET_BYTES);
}

bool budget_spend_on_record(size_t *budget_bytes, const struct kernel_record *record,
                            size_t new_files, struct error *err)
{
    size_t size = record->body.size;

    return budget_spend(budget_bytes,
                        RECORD_BYTES + size + new_files * (HISTORY_FILE_BYTES + 2 * size), err);
}

void budget_pass_on(size_t budget_bytes, struct history *history)
{
    history->timeline_limit_bytes = budget_bytes + TIMELINE_RESERVE_BYTES;
}
