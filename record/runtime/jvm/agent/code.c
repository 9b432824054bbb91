#include "record/runtime/jvm/agent/code.h"

#include <jvmticmlr.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "record/runtime/jvm/agent/dump.h"
#include "record/runtime/jvm/agent/hotspot.h"
#include "record/runtime/jvm/agent/methods.h"
#include "record/runtime/jvm/agent/table.h"

#define INTERPRETER_NAME "Interpreter"

static struct {
    pthread_mutex_t lock;
    struct table methods; /* by their code. The value is its size, and the number its compile id */
} announced = {PTHREAD_MUTEX_INITIALIZER};

/* Returns the entry that it replaces. */
static struct table_entry note_method(struct table_entry entry)
{
    pthread_mutex_lock(&announced.lock);

    struct table_entry earlier = table_get(&announced.methods, entry.key);

    table_set(&announced.methods, entry);
    pthread_mutex_unlock(&announced.lock);
    return earlier;
}

void code_forget_all(void)
{
    pthread_mutex_lock(&announced.lock);
    table_free(&announced.methods);
    pthread_mutex_unlock(&announced.lock);
}

void code_announce_unload(const void *code)
{
    struct table_entry method = note_method((struct table_entry){code});
    struct records records = {0};
    uint64_t time_ns = dump_now_ns();

    if (!method.number || !hotspot_place_is_unused(code, method.value, method.number))
        return;
    records_begin(&records, JITDUMP_UNUSED, time_ns);
    records_put_u64(&records, (uintptr_t)code);
    records_put_u64(&records, method.value);
    dump_write(&records);
}

/* `notes` may be NULL. */
static void begin_scopes(struct records *records, const void *code,
                         const struct jvm_frame_notes *notes, uint64_t time_ns)
{
    records_begin(records, JITDUMP_SCOPES, time_ns);
    records_put_u64(records, (uintptr_t)code);
    records_put_varint(records, notes ? sizeof *notes : 0);
    records_put(records, notes, notes ? sizeof *notes : 0);
}

/* The JVM lists a place's frames from the innermost on. */
static jint count_shared_frames(const PCStackInfo *a, const PCStackInfo *b)
{
    jint shared = 0;

    for (jint i = a->numstackframes - 1, j = b->numstackframes - 1;
         i >= 0 && j >= 0 && a->methods[i] == b->methods[j] && a->bcis[i] == b->bcis[j]; i--, j--)
        shared++;
    return shared;
}

/* Each place is the END of a range of code. A method's entry has the bytecode index -1. */
static void put_places(jvmtiEnv *jvmti, const jvmtiCompiledMethodLoadInlineRecord *table,
                       uintptr_t start, struct records *records)
{
    const PCStackInfo nowhere = {0}, *before = &nowhere;

    for (const PCStackInfo *place = table->pcinfo; place < table->pcinfo + table->numpcs; place++) {
        if ((uintptr_t)place->pc <= start)
            continue;

        jint shared = count_shared_frames(before, place);

        records_put_varint(records, (uintptr_t)place->pc - start);
        records_put_varint(records, (uint64_t)(before->numstackframes - shared));
        records_put_varint(records, (uint64_t)(place->numstackframes - shared));
        for (jint i = place->numstackframes - shared; i--;) {
            records_put_varint(records, methods_number_of(jvmti, place->methods[i]));
            records_put_varint(records, place->bcis[i] < 0 ? 0 : (uint64_t)place->bcis[i]);
        }
        start = (uintptr_t)place->pc;
        before = place;
    }
}

void code_announce_method(jvmtiEnv *jvmti, jmethodID id, const void *code, size_t size,
                          const void *compile_info, uint64_t time_ns)
{
    const jvmtiCompiledMethodLoadRecordHeader *info = compile_info;
    char *name = methods_full_name(jvmti, id);
    struct hotspot_method method = {.size = size};
    struct records records = {0};

    if (!name)
        return;
    while (info && info->kind != JVMTI_CMLR_INLINE_INFO)
        info = info->next;
    begin_scopes(&records, code, hotspot_describe_method(code, &method) ? &method.notes : NULL,
                 time_ns);
    note_method((struct table_entry){code, method.size, method.compile_id});
    if (info)
        put_places(jvmti, (const void *)info, (uintptr_t)code, &records);
    records_put_load(&records, name, code, method.size, time_ns);
    dump_write(&records);
    free(name);
}

static void put_stub(struct records *records, const char *name, const void *code, size_t size,
                     const struct jvm_frame_notes *notes, uint64_t time_ns)
{
    if (notes)
        begin_scopes(records, code, notes, time_ns);
    records_put_load(records, name, code, size, time_ns);
}

/* A compiler's work space holds no code that runs, and soon other code takes its place. */
static bool is_scratch(const char *name)
{
    return strstr(name, "temporary CodeBuffer") || strstr(name, "scratch_buffer");
}

void code_announce_stub(const char *name, const void *code, size_t size, uint64_t time_ns)
{
    struct hotspot_codelet codelet = {0};
    struct jvm_frame_notes notes;
    struct records records = {0};

    if (is_scratch(name))
        return;
    if (strcmp(name, INTERPRETER_NAME) != 0)
        put_stub(&records, name, code, size, hotspot_describe_stub(code, &notes) ? &notes : NULL,
                 time_ns);
    else
        while (hotspot_next_codelet(&codelet))
            put_stub(&records, name, codelet.start, codelet.size, &codelet.notes, time_ns);
    if (!records.size)
        put_stub(&records, name, code, size, NULL, time_ns);
    dump_write(&records);
}
