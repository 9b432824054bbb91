#include "convert/conversion.h"

#include "convert/assemble/code_tables.h"
#include "convert/assemble/second_pass.h"
#include "convert/resolve/double_coverage.h"
#include "convert/resolve/jit_delay.h"
#include "convert/summary.h"

struct conversion {
    const struct inputs *inputs;
    const struct conversion_options *options;
    const struct console *console;
    struct image_store *store;
    struct unwind_tables *tables;
    struct modules modules;
    struct indexed_recording *indexed_recordings;
    struct assembly assembly;
};

static bool check_strictly(const struct conversion *conversion, struct error *err)
{
    array_each (recording, &conversion->inputs->recordings)
        if (conversion->options->strict && !summary_is_whole(*recording, err))
            return fail_advice(err, "leave out --strict to convert what is whole.");
    return true;
}

static void first_pass(struct conversion *conversion)
{
    const recording_list *recordings = &conversion->inputs->recordings;
    uint64_t *realtime_ns = &conversion->assembly.profile.realtime_ns;

    for (size_t i = 0; i < recordings->count; i++) {
        struct indexed_recording *indexed = &conversion->indexed_recordings[i];
        uint64_t start_ns = recording_realtime_ns(recordings->items[i]);

        console_progress(conversion->console, "timeline", (double)i / (double)recordings->count);
        indexed_recording_init(indexed, recordings->items[i], conversion->store,
                               &conversion->modules);
        double_coverage_find(indexed, conversion->options->jobs);
        jit_delay_measure(indexed, conversion->options->jobs);
        /* Recordings are in order of their start, and those that have none come first. */
        *realtime_ns = *realtime_ns ?: start_ns;
        indexed->start_ns = start_ns - *realtime_ns;
    }
}

static bool second_pass(struct conversion *conversion, struct error *err)
{
    const recording_list *recordings = &conversion->inputs->recordings;
    struct second_pass pass = {&conversion->assembly,     &conversion->modules, conversion->tables,
                               conversion->options->jobs, conversion->console,  .bytes_in_all = 1};

    array_each (recording, recordings)
        array_each (batch, &(*recording)->batches)
            pass.bytes_in_all += batch->chunk.payload_bytes;
    for (size_t i = 0; i < recordings->count; i++) {
        if (!second_pass_run(&pass, &conversion->indexed_recordings[i], err))
            return false;
        assembly_add_recording(&conversion->assembly, &conversion->indexed_recordings[i]);
    }
    return assembly_write_blocks(&conversion->assembly, true, err);
}

static bool run(struct conversion *conversion, struct error *err)
{
    struct assembly *assembly = &conversion->assembly;

    first_pass(conversion);
    if (!second_pass(conversion, err) || !check_strictly(conversion, err))
        return false;
    code_tables_fill(assembly, (struct describe_request){.modules = &conversion->modules,
                                                         .tables = conversion->tables,
                                                         .jobs = conversion->options->jobs,
                                                         .console = conversion->console});
    return profile_writer_commit(assembly->writer, &assembly->profile, assembly->block_count,
                                 conversion->options->jobs, err);
}

bool convert(struct inputs *inputs, const struct conversion_options *options,
             const struct console *console, struct error *err)
{
    struct conversion conversion = {inputs, options, console};
    struct profile_writer *writer =
        check_strictly(&conversion, err)
            ? profile_writer_open(options->output, inputs_id(inputs), options->fingerprint, err)
            : NULL;

    if (!writer)
        return false;
    conversion.store = image_store_new(&options->search, console);
    conversion.tables = unwind_tables_new();
    conversion.indexed_recordings =
        memory_zeroed(inputs->recordings.count, sizeof *conversion.indexed_recordings);
    modules_init(&conversion.modules);
    assembly_init(&conversion.assembly, conversion.indexed_recordings, writer);

    bool ok = run(&conversion, err);

    console_progress_end(console);
    if (ok && !options->without_summary) {
        array_each (recording, &inputs->recordings)
            summary_warn(*recording, console);
        summary_print(&conversion.assembly, options->output, options->for_report, console);
    }
    assembly_free(&conversion.assembly);
    unwind_tables_free(conversion.tables);
    for (size_t i = 0; i < inputs->recordings.count; i++)
        indexed_recording_free(&conversion.indexed_recordings[i]);
    free(conversion.indexed_recordings);
    modules_free(&conversion.modules);
    image_store_free(conversion.store);
    profile_writer_free(writer);
    return ok;
}
