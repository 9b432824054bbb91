#include "format/advice.h"

double loss_percent(uint64_t lost, uint64_t kept, uint64_t discarded, uint64_t all_lost)
{
    return lost ? 100 * (double)lost / ((double)kept + (double)discarded + (double)all_lost) : 0;
}

/* What set the rate. An event's own term wins over the options, which then change nothing. */
enum rate_source { BY_FREQUENCY, BY_PERIOD, BY_FREQUENCY_TERM, BY_PERIOD_TERM };

static enum rate_source rate_source_of(const struct tape_header *header)
{
    enum rate_source source = BY_FREQUENCY;

    array_each (event, &header->events) {
        if (event->role != EVENT_SAMPLING)
            continue;
        if (strstr(event->name, "period="))
            return BY_PERIOD_TERM;
        /* Nothing bounds the rate of an event that fires by count, so it is the likely cause. */
        if (!event->frequency_hz)
            source = BY_PERIOD;
        else if (strstr(event->name, "freq=") && source == BY_FREQUENCY)
            source = BY_FREQUENCY_TERM;
    }
    return source;
}

static const struct {
    const char *fewer, *more;
} rate_advice[] = {
    [BY_FREQUENCY] = {"a lower -F", "a higher -F"},
    [BY_PERIOD] = {"a larger --period (or COUNT in -e)", "a smaller --period (or COUNT in -e)"},
    [BY_FREQUENCY_TERM] = {"a lower freq= in -e", "a higher freq= in -e"},
    [BY_PERIOD_TERM] = {"a larger period= in -e", "a smaller period= in -e"},
};

const char *advice_for_fewer_samples(const struct tape_header *header)
{
    return rate_advice[rate_source_of(header)].fewer;
}

const char *advice_for_more_samples(const struct tape_header *header)
{
    return rate_advice[rate_source_of(header)].more;
}

bool note_is_about_privileges(const char *note)
{
    return strstr(note, "CAP_PERFMON") || strstr(note, "locked memory") ||
           strstr(note, "to fit rings");
}
