#include "record/runtime/jvm/agent/methods.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record/runtime/jvm/agent/dump.h"
#include "record/runtime/jvm/agent/hotspot.h"
#include "record/runtime/jvm/agent/table.h"

enum { ACCESS_ABSTRACT = 0x400 };
/* Beyond this, JDK 8 is too slow at making jmethodIDs. Methods without one cannot be followed. */
enum { MAX_SLOW_IDS = 20000 };

struct listed_method {
    jmethodID id;
    uintptr_t handle;
    uint32_t number;
};

/* No call to the JVM is made under the lock, since a thread may be suspended in any of them. */
static struct {
    pthread_mutex_t lock;
    /* By jmethodID. The value is the handle, and the flag says that it has moved since the listing.
     */
    struct table methods;
    _Atomic uint32_t last_number;
    _Atomic size_t id_count; /* asked for in the JVM's whole life */
} listed = {PTHREAD_MUTEX_INITIALIZER};

void methods_forget_all(void)
{
    pthread_mutex_lock(&listed.lock);
    table_free(&listed.methods);
    pthread_mutex_unlock(&listed.lock);
}

static void release(jvmtiEnv *jvmti, void *memory)
{
    if (memory)
        (*jvmti)->Deallocate(jvmti, memory);
}

/* A JITDUMP_METHODS record that is being built. */
struct listing {
    struct records records;
    uintptr_t last_handle;
};

/* The source file is named by its package's folder: "java/lang/String.java". */
static bool begin_class(jvmtiEnv *jvmti, jclass class, struct records *records)
{
    char *signature = NULL, *file = NULL;

    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL))
        return false;
    records_put_text(records, signature);
    records_put_string(records, ".");
    if (!(*jvmti)->GetSourceFileName(jvmti, class, &file)) {
        const char *last_slash = strrchr(signature, '/');

        records_put(records, signature + 1, last_slash ? (size_t)(last_slash - signature) : 0);
        records_put_text(records, file);
    }
    records_put_string(records, "");
    release(jvmti, signature);
    release(jvmti, file);
    return true;
}

static void put_handle(struct listing *listing, uintptr_t handle)
{
    records_put_difference(&listing->records, (int64_t)(handle - listing->last_handle));
    listing->last_handle = handle;
    if (handle)
        dump_hand_to_mask(handle);
}

static void put_bytecodes(jvmtiEnv *jvmti, const struct listed_method *method,
                          struct records *records)
{
    jlocation first, last = -1;
    jvmtiLineNumberEntry *lines = NULL, before = {0};
    jint count = 0;

    if ((*jvmti)->GetMethodLocation(jvmti, method->id, &first, &last))
        last = -1;

    uintptr_t bytecodes = method->handle && last >= 0 ? hotspot_bytecodes_of(method->handle) : 0;

    if (bytecodes) {
        dump_hand_to_mask(bytecodes);
        dump_hand_to_mask(bytecodes + (uintptr_t)last);
    }
    records_put_varint(records, bytecodes ? (uint64_t)last + 1 : 0);
    if (bytecodes)
        records_put_difference(records, (int64_t)(bytecodes - method->handle));
    if ((*jvmti)->GetLineNumberTable(jvmti, method->id, &count, &lines))
        count = 0;
    records_put_varint(records, (uint64_t)count);
    for (jint i = 0; i < count; before = lines[i++]) {
        records_put_difference(records, lines[i].start_location - before.start_location);
        records_put_difference(records, lines[i].line_number - before.line_number);
    }
    release(jvmti, lines);
}

static bool put_method(jvmtiEnv *jvmti, struct listed_method *method, struct listing *listing)
{
    char *name = NULL, *signature = NULL;
    jint access = 0;

    if ((*jvmti)->GetMethodModifiers(jvmti, method->id, &access) || (access & ACCESS_ABSTRACT) ||
        (*jvmti)->GetMethodName(jvmti, method->id, &name, &signature, NULL))
        return false;
    method->number = ++listed.last_number;
    method->handle = hotspot_handle_of(method->id);
    records_put_varint(&listing->records, method->number);
    put_handle(listing, method->handle);
    records_put_text(&listing->records, name);
    records_put_string(&listing->records, signature);
    put_bytecodes(jvmti, method, &listing->records);
    release(jvmti, name);
    release(jvmti, signature);
    return true;
}

/* Some methods of one class: by their jmethodIDs, or else by the class's own array. */
struct method_set {
    jclass class;
    const jmethodID *ids;
    struct hotspot_method_array array; /* its count is that of either */
};

/* Returns the number of the last method that could be listed by its jmethodID, or 0. */
static uint32_t list_methods(jvmtiEnv *jvmti, struct method_set set, uint64_t time_ns,
                             uint64_t flags)
{
    struct listed_method *methods = calloc(set.array.count + 1, sizeof *methods);
    struct listing listing = {0};
    size_t count = 0;
    uint32_t number = 0;

    records_begin(&listing.records, JITDUMP_METHODS, time_ns);
    records_put_varint(&listing.records, flags);
    if (methods && begin_class(jvmti, set.class, &listing.records))
        for (size_t i = 0; i < set.array.count; i++) {
            methods[count].id = set.ids ? set.ids[i] : (jmethodID)&set.array.slots[i];
            count += put_method(jvmti, &methods[count], &listing);
        }
    pthread_mutex_lock(&listed.lock);
    if (count && dump_write(&listing.records))
        for (size_t i = 0; set.ids && i < count; i++) {
            number = methods[i].number;
            table_set(&listed.methods,
                      (struct table_entry){methods[i].id, methods[i].handle, number});
        }
    pthread_mutex_unlock(&listed.lock);
    free(listing.records.data);
    free(methods);
    return number;
}

void methods_list_class(jvmtiEnv *jvmti, JNIEnv *jni, jclass class, uint64_t time_ns)
{
    struct method_set set = {class};
    jmethodID *ids = NULL;
    jint status = 0, count = 0;

    if ((*jvmti)->GetClassStatus(jvmti, class, &status) || !(status & JVMTI_CLASS_STATUS_PREPARED))
        return;
    if (listed.id_count > MAX_SLOW_IDS)
        set.array = hotspot_method_array_of(jni, class);
    if (!set.array.slots && !(*jvmti)->GetClassMethods(jvmti, class, &count, &ids)) {
        set = (struct method_set){class, ids, {.count = (size_t)count}};
        listed.id_count += (size_t)count;
    }
    if (set.array.count)
        list_methods(jvmti, set, time_ns, 0);
    release(jvmti, ids);
}

void methods_list_all(jvmtiEnv *jvmti, JNIEnv *jni, uint64_t time_ns)
{
    jclass *classes = NULL;
    jint count = 0;

    hotspot_prepare_method_arrays(jni);
    if ((*jvmti)->GetLoadedClasses(jvmti, &count, &classes))
        return;
    for (jint i = 0; i < count; i++)
        methods_list_class(jvmti, jni, classes[i], time_ns);
    release(jvmti, classes);
}

uint32_t methods_number_of(jvmtiEnv *jvmti, jmethodID id)
{
    jclass class;

    pthread_mutex_lock(&listed.lock);

    struct table_entry known = table_get(&listed.methods, id);

    pthread_mutex_unlock(&listed.lock);
    if (known.number && !known.flag && known.value == hotspot_handle_of(id))
        return known.number;
    if (!id || (*jvmti)->GetMethodDeclaringClass(jvmti, id, &class))
        return 0;
    return list_methods(jvmti, (struct method_set){class, &id, {.count = 1}}, dump_now_ns(),
                        JITDUMP_METHODS_ARE_LATE);
}

char *methods_full_name(jvmtiEnv *jvmti, jmethodID id)
{
    char *class_signature = NULL, *name = NULL, *signature = NULL, *full = NULL;
    jclass class;

    if (!(*jvmti)->GetMethodDeclaringClass(jvmti, id, &class) &&
        !(*jvmti)->GetClassSignature(jvmti, class, &class_signature, NULL) &&
        !(*jvmti)->GetMethodName(jvmti, id, &name, &signature, NULL) &&
        asprintf(&full, "%s.%s%s", class_signature, name, signature) < 0)
        full = NULL;
    release(jvmti, class_signature);
    release(jvmti, name);
    release(jvmti, signature);
    return full;
}

/* An entry without a name gives a listed method another handle. */
static void put_move(struct listing *listing, uint32_t number, uintptr_t handle)
{
    if (!listing->records.size) {
        records_begin(&listing->records, JITDUMP_METHODS, dump_now_ns());
        records_put_varint(&listing->records, JITDUMP_METHODS_ARE_LATE);
        records_put_string(&listing->records, ""); /* no class */
        records_put_string(&listing->records, ""); /* no file */
    }
    records_put_varint(&listing->records, number);
    put_handle(listing, handle);
    records_put_string(&listing->records, "");
}

void methods_follow_moves(void)
{
    struct listing listing = {0};

    pthread_mutex_lock(&listed.lock);
    for (size_t i = 0; i < listed.methods.count; i++) {
        struct table_entry *method = &listed.methods.entries[i];
        uintptr_t handle = hotspot_handle_of((jmethodID)method->key);

        if (!method->number || handle == method->value)
            continue;
        *method = (struct table_entry){method->key, handle, handle ? method->number : 0, true};
        if (handle)
            put_move(&listing, method->number, handle);
    }
    if (listing.records.size)
        dump_write(&listing.records);
    pthread_mutex_unlock(&listed.lock);
}
