/*
 * A JVMTI agent that announces all of a JVM's generated code in a jitdump, with lines and inlined
 * methods. The recorder loads it with the option "since=NANOSECONDS"; see doc/java.md.
 */
#include <jvmti.h>
#include <jvmticmlr.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/runtime/jvm/agent/dump.h"

#define UNUSED __attribute__((unused))

enum { MAX_METHODS = 512, MAX_START_TRIES = 800, START_PAUSE_US = 10000 };

struct method {
    jmethodID id;
    char *name; /* "Ljava/lang/String;.indexOf(I)I" */
    char *file; /* "java/lang/String.java" */
    jvmtiLineNumberEntry *lines;
    jint line_count;
};

/* The methods in one piece of compiled code. */
struct methods {
    jvmtiEnv *jvmti;
    struct method list[MAX_METHODS];
    size_t count;
};

/* While a thread goes through the code that was there before the agent: the time to give it. */
static _Thread_local uint64_t replay_ns;

static void release(jvmtiEnv *jvmti, void *memory)
{
    if (memory)
        (*jvmti)->Deallocate(jvmti, memory);
}

static void name_method(struct method *method, const char *class, const char *name,
                        const char *signature, const char *file)
{
    const char *last_slash = strrchr(class, '/');
    int folder_length = last_slash ? (int)(last_slash - class) : 0;

    if (asprintf(&method->name, "%s.%s%s", class, name, signature) < 0)
        method->name = NULL;
    if (file && asprintf(&method->file, "%.*s%s", folder_length, class + 1, file) < 0)
        method->file = NULL;
}

static void describe(jvmtiEnv *jvmti, struct method *method)
{
    char *class_signature = NULL, *name = NULL, *signature = NULL, *file = NULL;
    jclass class;

    if (!(*jvmti)->GetMethodDeclaringClass(jvmti, method->id, &class) &&
        !(*jvmti)->GetClassSignature(jvmti, class, &class_signature, NULL) &&
        !(*jvmti)->GetMethodName(jvmti, method->id, &name, &signature, NULL)) {
        (*jvmti)->GetSourceFileName(jvmti, class, &file);
        (*jvmti)->GetLineNumberTable(jvmti, method->id, &method->line_count, &method->lines);
        name_method(method, class_signature, name, signature, file);
    }
    release(jvmti, class_signature);
    release(jvmti, name);
    release(jvmti, signature);
    release(jvmti, file);
}

/* NULL if it cannot be named. */
static const struct method *method_of(struct methods *methods, jmethodID id)
{
    struct method *method = methods->list;

    while (method < methods->list + methods->count && method->id != id)
        method++;
    if (method == methods->list + MAX_METHODS)
        return NULL;
    if (method == methods->list + methods->count) {
        methods->list[methods->count++] = (struct method){id};
        describe(methods->jvmti, method);
    }
    return method->name ? method : NULL;
}

static void methods_free(struct methods *methods)
{
    for (size_t i = 0; i < methods->count; i++) {
        free(methods->list[i].name);
        free(methods->list[i].file);
        release(methods->jvmti, methods->list[i].lines);
    }
    free(methods);
}

/* The table need not be in order. A method's entry has the index -1. */
static uint32_t line_at(const struct method *method, jint bytecode_index)
{
    const jvmtiLineNumberEntry *best = NULL;

    for (jint i = 0; method->lines && i < method->line_count; i++) {
        const jvmtiLineNumberEntry *entry = &method->lines[i];

        if (entry->start_location <= (bytecode_index < 0 ? 0 : bytecode_index) &&
            (!best || entry->start_location > best->start_location))
            best = entry;
    }
    return best ? (uint32_t)best->line_number : 0;
}

static jint depth_of(struct methods *methods, const PCStackInfo *place)
{
    for (jint i = 0; i < place->numstackframes; i++)
        if (!method_of(methods, place->methods[i]))
            return 0;
    return place->numstackframes;
}

/* `place` is NULL for code of which nothing is known. */
static void put_place(struct methods *methods, const PCStackInfo *place, uintptr_t start,
                      struct dump_record *lines, struct dump_record *inlines)
{
    jint depth = place ? depth_of(methods, place) : 0;

    dump_put_u64(inlines, start);
    dump_put_u32(inlines, (uint32_t)depth);
    for (jint i = 0; i < depth; i++) {
        const struct method *method = method_of(methods, place->methods[i]);

        dump_put_u32(inlines, line_at(method, place->bcis[i]));
        dump_put_string(inlines, method->name);
        dump_put_string(inlines, method->file ?: "");
    }

    const struct method *innermost = depth > 0 ? method_of(methods, place->methods[0]) : NULL;

    dump_put_u64(lines, start);
    dump_put_u32(lines, innermost ? line_at(innermost, place->bcis[0]) : 0);
    dump_put_u32(lines, 0); /* the discriminator */
    dump_put_string(lines, innermost && innermost->file ? innermost->file : "");
}

/* The JVM gives the END of each range, and nothing for the code after the last. */
static void put_places(struct methods *methods, const jvmtiCompiledMethodLoadInlineRecord *table,
                       uintptr_t start, struct dump_record details[2])
{
    dump_record_begin(&details[0], DUMP_LINES);
    dump_record_begin(&details[1], DUMP_INLINES);
    for (size_t i = 0; i < 2; i++) {
        dump_put_u64(&details[i], start);
        dump_put_u64(&details[i], (uint64_t)table->numpcs + 1);
    }
    for (jint i = 0; i < table->numpcs; i++) {
        put_place(methods, &table->pcinfo[i], start, &details[0], &details[1]);
        start = (uintptr_t)table->pcinfo[i].pc;
    }
    put_place(methods, NULL, start, &details[0], &details[1]);
}

static bool set_events(jvmtiEnv *jvmti, jvmtiEventMode mode)
{
    return !(*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_COMPILED_METHOD_LOAD,
                                               NULL) &&
           !(*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
                                               NULL);
}

static bool is_wanted(jvmtiEnv *jvmti)
{
    if (dump_is_wanted())
        return true;
    set_events(jvmti, JVMTI_DISABLE);
    return false;
}

static void JNICALL on_method(jvmtiEnv *jvmti, jmethodID id, jint size, const void *code,
                              UNUSED jint map_length, UNUSED const jvmtiAddrLocationMap *map,
                              const void *compile_info)
{
    uint64_t time_ns = replay_ns ?: dump_now_ns();
    const jvmtiCompiledMethodLoadRecordHeader *info = compile_info;
    struct methods *methods = is_wanted(jvmti) ? calloc(1, sizeof *methods) : NULL;
    struct dump_record details[2];

    if (!methods)
        return;
    methods->jvmti = jvmti;
    while (info && info->kind != JVMTI_CMLR_INLINE_INFO)
        info = info->next;

    const struct method *method = method_of(methods, id);

    if (method && info)
        put_places(methods, (const void *)info, (uintptr_t)code, details);
    if (method)
        dump_code(method->name, code, (size_t)size, time_ns, details, info ? 2 : 0);
    methods_free(methods);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *code, jint size)
{
    if (is_wanted(jvmti))
        dump_code(name, code, (size_t)size, replay_ns ?: dump_now_ns(), NULL, 0);
}

static void replay(jvmtiEnv *jvmti, uint64_t time_ns)
{
    replay_ns = time_ns;
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    replay_ns = 0;
}

/* Methods that were compiled before the JVM was live could not be named then. */
static void JNICALL on_live(jvmtiEnv *jvmti, UNUSED JNIEnv *jni, UNUSED jthread thread)
{
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

/* A JVM accepts attachments a little before it is ready for agents. */
static jvmtiEnv *environment_of(JavaVM *vm)
{
    jvmtiEnv *jvmti = NULL;
    int tries = 0;

    while ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) == JNI_EDETACHED &&
           ++tries < MAX_START_TRIES)
        usleep(START_PAUSE_US);
    return jvmti;
}

static jvmtiEnv *subscribe(JavaVM *vm)
{
    jvmtiCapabilities capabilities = {.can_generate_compiled_method_load_events = 1,
                                      .can_get_line_numbers = 1,
                                      .can_get_source_file_name = 1};
    jvmtiEventCallbacks callbacks = {
        .VMInit = on_live, .CompiledMethodLoad = on_method, .DynamicCodeGenerated = on_stub};
    jvmtiEnv *jvmti = environment_of(vm);

    if (!jvmti)
        return NULL;
    if (!(*jvmti)->AddCapabilities(jvmti, &capabilities) &&
        !(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) &&
        set_events(jvmti, JVMTI_ENABLE))
        return jvmti;
    (*jvmti)->DisposeEnvironment(jvmti);
    return NULL;
}

/* A JVM whose profiling fails still starts. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, UNUSED char *options, UNUSED void *reserved)
{
    enum dump_opening opening = dump_open(false);
    jvmtiEnv *jvmti = opening == DUMP_CREATED ? subscribe(vm) : NULL;

    if (jvmti)
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    else if (opening != DUMP_WAS_OPEN)
        fputs("ringtape-jvmti: cannot write an executable jitdump in /tmp\n", stderr);
    return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, UNUSED void *reserved)
{
    const char *since = options ? strstr(options, "since=") : NULL;
    enum dump_opening opening = dump_open(since != NULL);

    if (opening != DUMP_CREATED)
        return opening == DUMP_WAS_OPEN ? JNI_OK : JNI_ERR;

    jvmtiEnv *jvmti = subscribe(vm);

    if (!jvmti) {
        dump_close();
        return JNI_ERR;
    }
    replay(jvmti, since ? strtoull(since + strlen("since="), NULL, 10) : 0);
    return JNI_OK;
}

JNIEXPORT void JNICALL Agent_OnUnload(UNUSED JavaVM *vm)
{
    dump_close();
}
