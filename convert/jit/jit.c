#include "convert/jit/jit.h"

#include "convert/jit/announcements.h"
#include "convert/jit/load.h"
#include "convert/jit/method_table.h"
#include "format/demangle/demangle.h"
#include "format/support/hash.h"
#include "format/support/text.h"

struct jit_process {
    struct announcements *jitdumps, *snapshots, *perf_maps; /* each may be NULL */
    const struct jit_process *parent;
    uint64_t fork_ns;
    bool only_inherits;
    const struct jit_source *files;
    size_t file_count;
};

struct jit {
    ARRAY(struct jit_source) files; /* by pid and time */
    ARRAY(struct jit_process *) processes;
    struct interner names; /* of the latest description */
};

static int compare_files(const void *left, const void *right)
{
    const struct bundle_file *a = &((const struct jit_source *)left)->about;
    const struct bundle_file *b = &((const struct jit_source *)right)->about;

    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->id, b->id);
}

struct jit *jit_load(const struct tape_header *header, const struct bundle *bundle,
                     uint64_t unwatched_ns, string_array *notes)
{
    struct jit *jit = NEW(struct jit);

    for (size_t i = 0; i < bundle_file_count(bundle); i++) {
        const struct bundled_file *file = bundle_file_at(bundle, i);
        enum bundle_file_kind kind = file->about.kind;

        if (kind != BUNDLE_PERF_MAP && kind != BUNDLE_JITDUMP && kind != BUNDLE_JVM_MAP)
            continue;

        struct jit_source *source = array_add(&jit->files);

        jit_source_load(source, header, bundle, file, notes);
        source->read_count = source->placements.count;
        source->began_after_ns = file->runs.count ? file->runs.items[0].after_ns : 0;
        array_each (placement, &source->placements)
            placement->unwatched_ns = MIN(placement->unwatched_ns, unwatched_ns);
    }
    array_sort(&jit->files, compare_files);
    return jit;
}

static void jit_process_free(struct jit_process *process)
{
    announcements_free(process->jitdumps);
    announcements_free(process->snapshots);
    announcements_free(process->perf_maps);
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
        jit_source_free(file);
    array_free(&jit->files);
    interner_free(&jit->names);
    free(jit);
}

static size_t first_file_from(const struct jit *jit, uint32_t pid, uint64_t time_ns)
{
    const struct jit_source *files = jit->files.items;

    return first_index_where(i, jit->files.count,
                             files[i].about.pid > pid ||
                                 (files[i].about.pid == pid && files[i].about.time_ns >= time_ns));
}

static bool is_same_jitdump(const struct bundle_file *a, const struct bundle_file *b)
{
    return a->kind == BUNDLE_JITDUMP && b->kind == BUNDLE_JITDUMP && a->inode == b->inode &&
           same_string(or_empty(a->path), or_empty(b->path));
}

/*
 * A forked child has its parent's jitdump mapped too, but not the code that the parent loads later.
 * It keeps what it wrote itself, and what came after the end of its ancestors' copies: a daemon
 * goes on writing to the file.
 */
static void leave_loads_to_ancestors(struct jit_source *file, const struct jit_process *ancestor)
{
    size_t shared = 0, kept = 0;

    for (; ancestor; ancestor = ancestor->parent)
        for (size_t i = 0; i < ancestor->file_count; i++)
            if (is_same_jitdump(&ancestor->files[i].about, &file->about))
                shared = MAX(shared, ancestor->files[i].read_count);
    for (size_t i = 0; i < file->placements.count; i++)
        if (i >= shared || file->placements.items[i].is_by_heir)
            file->placements.items[kept++] = file->placements.items[i];
    file->placements.count = kept;
}

const struct jit_process *jit_process_for(struct jit *jit, uint32_t pid, uint64_t from_ns,
                                          uint64_t to_ns, const struct jit_process *parent)
{
    size_t first = first_file_from(jit, pid, from_ns), end = first_file_from(jit, pid, to_ns);
    bool only_inherits = first >= end;

    if (only_inherits && (!parent || parent->only_inherits))
        return parent;

    struct jit_process *process = NEW(struct jit_process);
    struct jit_source *files = jit->files.items + first;
    size_t count = only_inherits ? 0 : end - first;

    for (size_t i = 0; parent && i < count; i++)
        leave_loads_to_ancestors(&files[i], parent);
    *process = (struct jit_process){
        announcements_new(files, count, BUNDLE_JITDUMP),
        announcements_new(files, count, BUNDLE_JVM_MAP),
        announcements_new(files, count, BUNDLE_PERF_MAP),
        .parent = parent,
        .fork_ns = from_ns,
        .only_inherits = only_inherits,
        .files = files,
        .file_count = count,
    };
    array_push(&jit->processes, process);
    return process;
}

bool jit_needs_samples(const struct jit *jit)
{
    array_each (process, &jit->processes)
        if (announcements_need_samples((*process)->jitdumps) ||
            announcements_need_samples((*process)->perf_maps))
            return true;
    return false;
}

void jit_see_sample(const struct jit_process *process, uint64_t time_ns, uint64_t address)
{
    announcements_see_sample(process->jitdumps, time_ns, address);
    announcements_see_sample(process->perf_maps, time_ns, address);
}

/* From the most exact kind of file that knows the address. */
static struct announced own_code(const struct jit_process *process, uint64_t time_ns,
                                 uint64_t address, struct jit_period *holds)
{
    struct announced dumped = announcements_find(process->jitdumps, time_ns, address, holds);

    if (dumped.placement && !dumped.only_later)
        return dumped;

    struct announced seen = announcements_find(process->snapshots, time_ns, address, holds);

    if (seen.placement || dumped.placement)
        return seen.placement ? seen : dumped;
    return announcements_find(process->perf_maps, time_ns, address, holds);
}

const struct jit_code *jit_code_at(const struct jit_process *process, uint64_t time_ns,
                                   uint64_t address, struct jit_period *holds)
{
    struct jit_period unused = {0, UINT64_MAX};
    const struct jit_placement *found = NULL;

    for (; process; time_ns = process->fork_ns, holds = &unused, process = process->parent) {
        struct announced own = own_code(process, time_ns, address, holds);

        if (!own.placement)
            continue;
        /* What a child announces later may have replaced what it inherited. */
        if (found && !jit_same_function(found, own.placement))
            return &ambiguous_placement.code;
        found = own.placement;
        if (!own.only_later)
            break;
    }
    if (found == &ambiguous_placement)
        return &found->code;
    return !found || found->vacates || !found->code.name.size ? NULL : &found->code;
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
    shown.size = 0;
    if (code->runtime && code->runtime->put_parameters)
        code->runtime->put_parameters(&shown, original);
    frame->parameters = shown.size ? kept_text(jit, buffer_bytes(&shown)) : NULL;
    if (code->runtime && code->runtime->find_declaration)
        code->runtime->find_declaration(original, &jit->names, frame);
    buffer_free(&shown);
    return frame;
}

static void set_line(struct jit *jit, struct source_frame *frame, const struct jit_line *line)
{
    frame->file.path = line->file.size ? kept_text(jit, line->file) : NULL;
    frame->line = line->line;
}

static void set_method_line(struct source_frame *frame, const struct jit_method *method,
                            uint64_t bytecode_index)
{
    frame->file.path = *method->file ? method->file : NULL;
    frame->line = jit_method_line_at(method, bytecode_index);
}

static void add_method_frame(struct jit *jit, const struct jit_code *code,
                             const struct jit_method *method, uint64_t bytecode_index,
                             struct code_name *name)
{
    char *written = string_printf("%s%s", method->prefix, method->name);

    set_method_line(add_frame(jit, code, string_bytes(written), name), method, bytecode_index);
    free(written);
}

/* The address is that of a bytecode, or else the handle. */
static void describe_interpreted(struct jit *jit, const struct jit_code *code, uint64_t address,
                                 struct code_name *name)
{
    const struct jit_method *method = code->method;

    if (method->bytecode_size) {
        name->start = method->bytecodes;
        name->size = method->bytecode_size;
    }
    add_method_frame(jit, code, method, address - name->start, name);
    if (address == code->start)
        array_last(&name->frames)->line = 0;
}

static const struct jit_scope *scope_numbered(const struct jit_scopes *scopes, uint32_t number)
{
    return number ? &scopes->scopes.items[number - 1] : NULL;
}

/* NULL unless the whole chain has names. */
static const struct jit_scope *scope_at(const struct jit_code *code, uint64_t offset)
{
    const struct jit_scopes *scopes = code->scopes;
    const struct jit_range *ranges = scopes->ranges.items;
    size_t index = first_index_where(i, scopes->ranges.count, ranges[i].end > offset), depth = 0;
    uint32_t number = index < scopes->ranges.count ? ranges[index].scope : 0;

    if (code->runtime && code->runtime->scope_at)
        number = code->runtime->scope_at(code, offset, index);

    const struct jit_scope *innermost = scope_numbered(scopes, number);

    for (const struct jit_scope *one = innermost; one; one = scope_numbered(scopes, one->outer))
        if (!one->method || ++depth > PROFILE_MAX_INLINE_DEPTH)
            return NULL;
    return innermost;
}

static void describe_scopes(struct jit *jit, const struct jit_code *code, uint64_t address,
                            struct code_name *name)
{
    const struct jit_scope *scope = scope_at(code, address - code->start);

    for (; scope && scope->outer; scope = scope_numbered(code->scopes, scope->outer))
        add_method_frame(jit, code, scope->method, scope->bytecode_index, name);

    struct source_frame *holder = add_frame(jit, code, code->name, name);

    if (scope)
        set_method_line(holder, scope->method, scope->bytecode_index);
}

static void describe_lines(struct jit *jit, const struct jit_code *code, uint64_t address,
                           struct code_name *name)
{
    const struct jit_line *lines = code->lines;
    size_t end = first_index_where(i, code->line_count, lines[i].offset > address - code->start);
    size_t first = first_index_where(i, end, lines[i].offset == lines[end - 1].offset);

    for (size_t i = first; i + 1 < end && name->frames.count + 1 < PROFILE_MAX_INLINE_DEPTH; i++) {
        const char *method = lines[i].method;

        if (method && *method)
            set_line(jit, add_frame(jit, code, string_bytes(method), name), &lines[i]);
    }

    struct source_frame *holder = add_frame(jit, code, code->name, name);

    if (end)
        set_line(jit, holder, &lines[end - 1]);
}

void jit_describe(struct jit *jit, const struct jit_code *code, uint64_t address,
                  struct code_name *name)
{
    code_name_reset(name);
    if (code == &ambiguous_placement.code) {
        name->unnamed = UNNAMED_REPLACED;
        return;
    }
    interner_free(&jit->names);
    name->start = code->start;
    name->size = code->size;
    name->code = code->code;
    if (code->method)
        describe_interpreted(jit, code, address, name);
    else if (code->scopes)
        describe_scopes(jit, code, address, name);
    else
        describe_lines(jit, code, address, name);
}
