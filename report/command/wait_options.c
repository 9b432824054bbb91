#include "report/command/wait_options.h"

static bool want_kinds(void *filter, const char *value, struct error *err)
{
    return filter_add_wait_kinds(filter, value, err);
}

static bool want_field(void *filter, const char *value, struct error *err)
{
    return filter_add_field_test(filter, value, err);
}

static bool set_end(void *field, const char *value, struct error *err)
{
    unsigned index;

    if (!option_choice(value, (const char *[]){"call", "own", NULL}, &index, err))
        return false;
    *(enum wait_end *)field = index ? WAITS_END_AT_OWN_CODE : WAITS_END_AT_CALL;
    return true;
}

static const struct option_row rows[] = {
    {"wait-kind", 0, "LIST", want_kinds, 0,
     "waits for: lock, disk, network, pipe, sleep, poll, child, fault, cpu, other"},
    {"no-idle", 0, NULL, option_flag, offsetof(struct filter, waits.never_idle),
     "leave out waiting for work in any format, as text does"},
    {"end-waits", 0, "WHERE", set_end, offsetof(struct filter, waits.end),
     "end waits as text does: at the library 'call', or the program's 'own' function"},
    {"field", 0, "TEST", want_field, 0, "samples whose field passes, as in fd=1,2 or 'count>4096'"},
    {"weight", 0, "FIELD", option_string, offsetof(struct filter, fields.weight),
     "weigh each sample by this field, or by 'events'"},
};

const struct option_group wait_filter_options = {rows, COUNT_OF(rows)};

void wait_options_settle(struct filter *filter, const struct view *view,
                         const struct view_options *options, bool for_reading)
{
    bool shows_wakers = view == &waits_view || view == &wakers_view;

    if (!filter->event && (shows_wakers || filter->waits.kinds))
        filter->event = OFF_CPU_EVENT;
    filter->waits.without_idle = filter->waits.never_idle || (for_reading && view != &info_view);
    if (for_reading && !filter->waits.end && !shows_wakers && !options->show_kernel &&
        !filter->hide_kernel)
        filter->waits.end = view->keys & BY_FRAME && !options->inclusive ? WAITS_END_AT_OWN_CODE
                                                                         : WAITS_END_AT_CALL;
}
