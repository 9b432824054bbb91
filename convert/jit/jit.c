#include "convert/jit/jit.h"

#include "convert/jit/atlas.h"
#include "convert/jit/load.h"
#include "convert/names/symbols/demangle.h"
#include "format/support/hash.h"

struct jit_file {
    const struct bundle_file *about;
    struct jit_source source;
};

/* What a JVM's code cache held at one moment. */
struct jvm_map {
    uint64_t time_ns;
    struct atlas atlas;
};

struct jit_process {
    struct atlas jitdumps, perf_maps;
    ARRAY(struct jvm_map) jvm_maps; /* by time */
    const struct jit_process *parent;
    uint64_t fork_ns;
    bool only_inherits;
};

struct jit {
    ARRAY(struct jit_file) files; /* by pid and time */
    ARRAY(struct jit_process *) processes;
    struct interner names; /* of the latest description */
};

static int compare_files(const void *left, const void *right)
{
    const struct bundle_file *a = ((const struct jit_file *)left)->about;
    const struct bundle_file *b = ((const struct jit_file *)right)->about;

    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->id, b->id);
}

struct jit *jit_load(const struct tape_header *header, const struct bundle *bundle,
                     string_array *notes)
{
    struct jit *jit = NEW(struct jit);

    for (size_t i = 0; i < bundle_file_count(bundle); i++) {
        const struct bundled_file *file = bundle_file_at(bundle, i);
        enum bundle_file_kind kind = file->about.kind;

        if (kind != BUNDLE_PERF_MAP && kind != BUNDLE_JITDUMP && kind != BUNDLE_JVM_MAP)
            continue;
        array_push(&jit->files, (struct jit_file){.about = &file->about});
        jit_source_load(&array_last(&jit->files)->source, header, bundle, file, notes);
    }
    array_sort(&jit->files, compare_files);
    return jit;
}

static void jit_process_free(struct jit_process *process)
{
    atlas_free(&process->jitdumps);
    atlas_free(&process->perf_maps);
    array_each (map, &process->jvm_maps)
        atlas_free(&map->atlas);
    array_free(&process->jvm_maps);
    free(process);
}

void jit_free(struct jit *jit)
{
    if (!jit)
        return;
    array_each (process, &jit->processes)
        jit_process_free(*process);
    array_free(&jit->processes);
    array_each (file, &jit->files)
        jit_source_free(&file->source);
    array_free(&jit->files);
    interner_free(&jit->names);
    free(jit);
}

static size_t first_file_from(const struct jit *jit, uint32_t pid, uint64_t time_ns)
{
    const struct jit_file *files = jit->files.items;

    return first_index_where(i, jit->files.count,
                             files[i].about->pid > pid || (files[i].about->pid == pid &&
                                                           files[i].about->time_ns >= time_ns));
}

static void add_file(struct jit_process *process, struct jit_file *file)
{
    if (file->about->kind == BUNDLE_JITDUMP) {
        atlas_add(&process->jitdumps, &file->source);
    } else if (file->about->kind == BUNDLE_PERF_MAP) {
        /* A map that was started afresh says nothing against what the one before it said. */
        if (process->perf_maps.placements.count)
            array_each (placement, &file->source.placements)
                placement->from_ns = file->about->time_ns;
        atlas_add(&process->perf_maps, &file->source);
    } else {
        struct jvm_map *map = array_add(&process->jvm_maps);

        map->time_ns = file->about->time_ns;
        atlas_add(&map->atlas, &file->source);
        atlas_finish(&map->atlas);
    }
}

const struct jit_process *jit_process_for(struct jit *jit, uint32_t pid, uint64_t from_ns,
                                          uint64_t to_ns, const struct jit_process *parent)
{
    size_t first = first_file_from(jit, pid, from_ns), end = first_file_from(jit, pid, to_ns);
    bool only_inherits = first >= end;

    if (only_inherits && (!parent || parent->only_inherits))
        return parent;

    struct jit_process *process = NEW(struct jit_process);

    *process = (struct jit_process){
        .parent = parent,
        .fork_ns = from_ns,
        .only_inherits = only_inherits,
    };
    for (size_t i = first; i < end; i++)
        add_file(process, &jit->files.items[i]);
    atlas_finish(&process->jitdumps);
    atlas_finish(&process->perf_maps);
    array_push(&jit->processes, process);
    return process;
}

static const struct jit_placement *in_jvm_map(const struct jit_process *process, size_t index,
                                              uint64_t address)
{
    struct jit_period always = {0, UINT64_MAX};

    if (index >= process->jvm_maps.count)
        return NULL;
    return atlas_find(&process->jvm_maps.items[index].atlas, 0, address, &always).current;
}

/* Code that only one of the two maps around the time has was compiled or freed between them. */
static const struct jit_placement *in_jvm_maps(const struct jit_process *process, uint64_t time_ns,
                                               uint64_t address, struct jit_period *holds)
{
    static const struct jit_placement disputed = {.vacates = true};
    const struct jvm_map *maps = process->jvm_maps.items;
    size_t next = first_index_where(i, process->jvm_maps.count, maps[i].time_ns > time_ns);
    const struct jit_placement *before = in_jvm_map(process, next - 1, address);
    const struct jit_placement *after = in_jvm_map(process, next, address);

    jit_period_narrow(holds, next ? maps[next - 1].time_ns : 0,
                      next < process->jvm_maps.count ? maps[next].time_ns : UINT64_MAX);
    if (before && after && !bytes_equal(before->code.name, after->code.name))
        return &disputed;
    return before ? before : after;
}

/* From the most exact source that knows the address. */
static const struct jit_placement *own_placement(const struct jit_process *process,
                                                 uint64_t time_ns, uint64_t address,
                                                 struct jit_period *holds)
{
    struct atlas_answer dumped = atlas_find(&process->jitdumps, time_ns, address, holds);

    if (dumped.current)
        return dumped.current;

    const struct jit_placement *mapped = in_jvm_maps(process, time_ns, address, holds);

    if (mapped)
        return mapped;
    /* A JVM tells its agent of code only after the code has begun to run. */
    if (dumped.next && dumped.next->code.runtime &&
        dumped.next->code.runtime->announces == ANNOUNCES_SOON)
        return dumped.next;

    struct atlas_answer listed = atlas_find(&process->perf_maps, time_ns, address, holds);

    return listed.current ? listed.current : listed.next;
}

const struct jit_code *jit_code_at(const struct jit_process *process, uint64_t time_ns,
                                   uint64_t address, struct jit_period *holds)
{
    struct jit_period unused = {0, UINT64_MAX};

    for (; process; time_ns = process->fork_ns, holds = &unused, process = process->parent) {
        const struct jit_placement *found = own_placement(process, time_ns, address, holds);

        if (found)
            return found->vacates || !found->code.name.size ? NULL : &found->code;
    }
    return NULL;
}

static const char *kept_text(struct jit *jit, struct bytes text)
{
    return interner_text(&jit->names, interner_add(&jit->names, text));
}

static struct source_frame *add_frame(struct jit *jit, const struct jit_code *code,
                                      struct bytes written, struct code_name *name)
{
    struct source_frame *frame = array_add(&name->frames);
    const char *original = kept_text(jit, written);
    struct buffer shown = {0};

    if (code->runtime && code->runtime->put_name)
        code->runtime->put_name(&shown, original);
    else if (symbol_is_mangled(original))
        demangle(original, &shown);
    frame->name = shown.size ? kept_text(jit, buffer_bytes(&shown)) : original;
    frame->linkage_name = frame->name != original ? original : NULL;
    buffer_free(&shown);
    return frame;
}

static void set_line(struct jit *jit, struct source_frame *frame, const struct jit_line *line)
{
    frame->file.path = line->file.size ? kept_text(jit, line->file) : NULL;
    frame->line = line->line;
}

void jit_describe(struct jit *jit, const struct jit_code *code, uint64_t address,
                  struct code_name *name)
{
    const struct jit_line *lines = code->lines;
    size_t end = first_index_where(i, code->line_count, lines[i].offset > address - code->start);
    size_t first = first_index_where(i, end, lines[i].offset == lines[end - 1].offset);

    code_name_reset(name);
    interner_free(&jit->names);
    name->start = code->start;
    name->size = code->size;
    name->code = code->code;
    for (size_t i = first; i + 1 < end && name->frames.count + 1 < PROFILE_MAX_INLINE_DEPTH; i++) {
        const char *method = lines[i].method;

        if (method && *method)
            set_line(jit, add_frame(jit, code, string_bytes(method), name), &lines[i]);
    }

    struct source_frame *holder = add_frame(jit, code, code->name, name);

    if (end)
        set_line(jit, holder, &lines[end - 1]);
}
