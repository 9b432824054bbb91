#include "record/events/native.h"

#ifdef HAVE_LIBPFM

#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>

#include "format/support/text.h"

typedef ARRAY(pfm_pmu_info_t) core_tables;

bool native_events_available(void)
{
    return pfm_initialize() == PFM_SUCCESS;
}

static core_tables present_core_tables(void)
{
    core_tables tables = {0};
    pfm_pmu_t pmu;

    if (!native_events_available())
        return tables;
    pfm_for_all_pmus(pmu)
    {
        pfm_pmu_info_t info = {.size = sizeof info};

        if (pfm_get_pmu_info(pmu, &info) == PFM_SUCCESS && info.is_present &&
            info.type == PFM_PMU_TYPE_CORE)
            array_push(&tables, info);
    }
    return tables;
}

bool native_events_pretend(const char *cpu, struct error *err)
{
    struct buffer known = {0};
    bool found = false;
    pfm_pmu_t pmu;

    setenv("LIBPFM_FORCE_PMU", cpu, true);
    pfm_initialize();
    pfm_for_all_pmus(pmu)
    {
        pfm_pmu_info_t info = {.size = sizeof info};

        if (pfm_get_pmu_info(pmu, &info) == PFM_SUCCESS && info.type == PFM_PMU_TYPE_CORE) {
            found |= same_string(info.name, cpu);
            buffer_printf(&known, " %s", info.name);
        }
    }
    if (!found) {
        error_set(err, 0, true, "unknown CPU type '%s'", cpu);
        error_advise(err, "the types are%s.", buffer_string(&known));
    }
    buffer_free(&known);
    return found;
}

/* Adds the event, unless another table already gave one for the same kind of core. */
static int encode(const char *table, const char *name, const char *attributes, event_array *found)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof argument};
    char *text = string_printf("%s%s%s%s", table, *table ? "::" : "", name, attributes);
    int status = pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);

    free(text);
    array_each (event, found)
        if (event->attr.type == attr.type)
            return status;
    if (status == PFM_SUCCESS)
        array_add(found)->attr = (struct perf_event_attr){
            .type = attr.type,
            .config = attr.config,
            .config1 = attr.config1,
            .config2 = attr.config2,
        };
    return status;
}

bool native_events_find(const char *name, const char *attributes, event_array *found,
                        struct error *err)
{
    if (!native_events_available() || strchr(attributes, ','))
        return true;

    core_tables tables = present_core_tables();
    int status = encode("", name, attributes, found);

    if (!strstr(name, "::"))
        array_each (table, &tables)
            encode(table->name, name, attributes, found);
    array_free(&tables);
    if (found->count || status == PFM_ERR_NOTFOUND)
        return true;
    error_set(err, 0, true, "%s", pfm_strerror(status));
    return fail_advice(err, "'" REC_NAME " --list-events %s' shows its unit masks.", name);
}

char *native_cpu_type(void)
{
    core_tables tables = present_core_tables();
    struct buffer text = {0};

    /* The architectural events stand beside those of the model. */
    array_each (table, &tables)
        if (tables.count == 1 || table->pmu != PFM_PMU_INTEL_X86_ARCH)
            buffer_printf(&text, "%s%s", text.size ? ", " : "", table->desc);
    array_free(&tables);
    return text.size ? buffer_take_string(&text) : NULL;
}

static void describe_event(int index, event_catalog *catalog)
{
    pfm_event_info_t info = {.size = sizeof info};

    if (pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
        return;

    struct catalog_entry *entry =
        catalog_add(catalog, FAMILY_NATIVE, string_copy(info.name), string_copy(info.desc));

    for (int i = 0; i < info.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};

        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            array_push(&entry->unit_masks,
                       string_printf("%s (0x%02" PRIx64 "%s): %s", mask.name, mask.code,
                                     mask.is_dfl ? ", default" : "", mask.desc));
    }
}

void native_events_describe(event_catalog *catalog)
{
    core_tables tables = present_core_tables();

    array_each (table, &tables)
        for (int index = table->first_event; index >= 0; index = pfm_get_event_next(index))
            describe_event(index, catalog);
    array_free(&tables);
}

#else

bool native_events_available(void)
{
    return false;
}

bool native_events_pretend(const char *cpu UNUSED, struct error *err)
{
    return fail(err, "this build lacks libpfm4, which knows the CPU types");
}

bool native_events_find(const char *name UNUSED, const char *attributes UNUSED,
                        event_array *found UNUSED, struct error *err UNUSED)
{
    return true;
}

char *native_cpu_type(void)
{
    return NULL;
}

void native_events_describe(event_catalog *catalog UNUSED)
{
}

#endif
