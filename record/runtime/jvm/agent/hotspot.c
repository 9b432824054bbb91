#include "record/runtime/jvm/agent/hotspot.h"

#include <dlfcn.h>
#include <string.h>

enum {
    /* From JDK 26 on, a jmethodID is no pointer. */
    LAST_RELEASE_WITH_HANDLES = 25,
    VERSION_OF_JDK_8 = 1,
    LOWEST_HANDLE = 4096, /* JDK 8 marks a free jmethodID with a small number */
    CODELET_ALIGNMENT = 32,
    FREE_SEGMENT = 0xff,
    MAX_HEAPS = 8,
};

/* A member's offset, a static's address, or a type's size. */
struct field {
    bool exists;
    uintptr_t at;
    size_t bytes; /* of a number */
};

static struct {
    bool has_handles, has_frames, has_slow_ids;
    struct field mirror_class, class_methods, array_length, array_items;
    struct field const_method, const_method_size;
    struct field only_heap, heaps, list_length, list_items;
    struct field heap_memory, heap_segment_map, heap_segment_bits, space_low, space_high;
    struct field block_size, block_is_used;
    struct field code_begin, code_offset, data_offset, frame_words, frame_complete;
    struct field entry, entry_offset, osr_entry, entry_bci, stubs, original_pc, compile_id;
    struct field deopt[2], deopt_offset[2];
    struct field codelets, queue_buffer, queue_end, codelet_bytes, codelet_name, codelet_size;
} layout;

/* The one way to read a hidden field of an object that the collector may move. */
static struct {
    _Atomic jobject instance;
    jmethodID get_long;
} unsafe;

static const void *pointer_at(const void *base, uintptr_t offset)
{
    const void *pointer;

    memcpy(&pointer, (const void *)((uintptr_t)base + offset), sizeof pointer);
    return pointer;
}

static const uint8_t *read_pointer(const void *base, struct field field)
{
    return pointer_at(base, field.at);
}

static int32_t read_number(const void *base, struct field field)
{
    const void *place = (const void *)((uintptr_t)base + field.at);
    int16_t narrow;
    int32_t wide;

    if (field.bytes == sizeof narrow) {
        memcpy(&narrow, place, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, place, sizeof wide);
    return wide;
}

/* One of the JVM's tables of structures or types. Its first column is a type's name. */
struct vm_table {
    const uint8_t *rows;
    uintptr_t stride, type, name, declared, is_static, offset, address;
};

static uintptr_t exported(void *library, const char *symbol)
{
    const uintptr_t *value = dlsym(library, symbol);

    return value ? *value : 0;
}

/* `types` lists the classes that have held the member in some release. */
static struct field find(const struct vm_table *table, const char *types, const char *name)
{
    for (const uint8_t *row = table->rows; row && pointer_at(row, table->type);
         row += table->stride) {
        const char *type = pointer_at(row, table->type), *listed = strstr(types, type);

        if (!listed || (listed > types && listed[-1] != ' ') ||
            (listed[strlen(type)] && listed[strlen(type)] != ' '))
            continue;
        if (!name)
            return (struct field){true, (uintptr_t)pointer_at(row, table->offset)};
        if (strcmp(pointer_at(row, table->name), name) != 0)
            continue;

        const char *declared = pointer_at(row, table->declared) ?: "";
        bool is_static = read_number(row, (struct field){.at = table->is_static});

        return (struct field){
            true, (uintptr_t)pointer_at(row, is_static ? table->address : table->offset),
            strcmp(declared, "u2") == 0 || strstr(declared, "int16_t") ? 2 : 4};
    }
    return (struct field){0};
}

static void find_fields(const struct vm_table *members, const struct vm_table *types)
{
    static const char arrays[] = "GrowableArrayBase GenericGrowableArray";
    static const char methods[] = "nmethod CompiledMethod";

    layout.const_method = find(members, "Method", "_constMethod");
    layout.const_method_size = find(types, "ConstMethod", NULL);
    layout.mirror_class = find(members, "java_lang_Class", "_klass_offset");
    layout.class_methods = find(members, "InstanceKlass", "_methods");
    layout.array_length = find(members, "Array<int>", "_length");
    layout.array_items = find(members, "Array<Method*>", "_data");
    layout.only_heap = find(members, "CodeCache", "_heap");
    layout.heaps = find(members, "CodeCache", "_heaps");
    layout.list_length = find(members, arrays, "_len");
    layout.list_items = find(members, "GrowableArray<int>", "_data");
    layout.heap_memory = find(members, "CodeHeap", "_memory");
    layout.heap_segment_map = find(members, "CodeHeap", "_segmap");
    layout.heap_segment_bits = find(members, "CodeHeap", "_log2_segment_size");
    layout.space_low = find(members, "VirtualSpace", "_low");
    layout.space_high = find(members, "VirtualSpace", "_high");
    layout.block_size = find(types, "HeapBlock", NULL);
    layout.block_is_used = find(members, "HeapBlock::Header", "_used");
    layout.data_offset = find(members, "CodeBlob", "_data_offset");
    layout.compile_id = find(members, methods, "_compile_id");
    layout.code_begin = find(members, "CodeBlob", "_code_begin");
    layout.code_offset = find(members, "CodeBlob", "_code_offset");
    layout.frame_words = find(members, "CodeBlob", "_frame_size");
    layout.frame_complete = find(members, "CodeBlob", "_frame_complete_offset");
    layout.entry = find(members, methods, "_verified_entry_point");
    layout.entry_offset = find(members, methods, "_verified_entry_offset");
    layout.osr_entry = find(members, methods, "_osr_entry_point");
    layout.entry_bci = find(members, methods, "_entry_bci");
    layout.stubs = find(members, methods, "_stub_offset");
    layout.original_pc = find(members, methods, "_orig_pc_offset");
    layout.deopt[0] = find(members, methods, "_deopt_handler_begin");
    layout.deopt[1] = find(members, methods, "_deopt_mh_handler_begin");
    layout.deopt_offset[0] = find(members, methods, "_deopt_handler_offset");
    layout.deopt_offset[1] = find(members, methods, "_deopt_mh_handler_offset");
    if (!layout.deopt_offset[0].exists) {
        layout.deopt_offset[0] = find(members, methods, "_deoptimize_offset");
        layout.deopt_offset[1] = find(members, methods, "_deoptimize_mh_offset");
    }
    layout.codelets = find(members, "AbstractInterpreter", "_code");
    layout.queue_buffer = find(members, "StubQueue", "_stub_buffer");
    layout.queue_end = find(members, "StubQueue", "_queue_end");
    layout.codelet_bytes = find(members, "InterpreterCodelet", "_size");
    layout.codelet_name = find(members, "InterpreterCodelet", "_description");
    layout.codelet_size = find(types, "InterpreterCodelet", NULL);
}

static bool knows_frames(void)
{
    const struct field needed[] = {layout.heap_memory,
                                   layout.heap_segment_map,
                                   layout.heap_segment_bits,
                                   layout.space_low,
                                   layout.space_high,
                                   layout.block_size,
                                   layout.frame_words,
                                   layout.frame_complete,
                                   layout.osr_entry,
                                   layout.entry_bci,
                                   layout.stubs,
                                   layout.original_pc,
                                   layout.codelets,
                                   layout.queue_buffer,
                                   layout.queue_end,
                                   layout.codelet_bytes,
                                   layout.codelet_name,
                                   layout.codelet_size,
                                   layout.block_is_used,
                                   layout.data_offset,
                                   layout.compile_id};

    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++)
        if (!needed[i].exists)
            return false;
    return (layout.only_heap.exists ||
            (layout.heaps.exists && layout.list_length.exists && layout.list_items.exists)) &&
           (layout.code_begin.exists || layout.code_offset.exists) &&
           (layout.entry.exists || layout.entry_offset.exists);
}

void hotspot_learn_layout(jvmtiEnv *jvmti)
{
    Dl_info place;
    jint version = 0;
    void *library = dladdr((const void *)(*jvmti)->GetVersionNumber, &place)
                        ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;

    if (!library)
        return;

    struct vm_table members = {
        (const uint8_t *)exported(library, "gHotSpotVMStructs"),
        exported(library, "gHotSpotVMStructEntryArrayStride"),
        exported(library, "gHotSpotVMStructEntryTypeNameOffset"),
        exported(library, "gHotSpotVMStructEntryFieldNameOffset"),
        exported(library, "gHotSpotVMStructEntryTypeStringOffset"),
        exported(library, "gHotSpotVMStructEntryIsStaticOffset"),
        exported(library, "gHotSpotVMStructEntryOffsetOffset"),
        exported(library, "gHotSpotVMStructEntryAddressOffset"),
    };
    struct vm_table types = {
        (const uint8_t *)exported(library, "gHotSpotVMTypes"),
        exported(library, "gHotSpotVMTypeEntryArrayStride"),
        exported(library, "gHotSpotVMTypeEntryTypeNameOffset"),
        .offset = exported(library, "gHotSpotVMTypeEntrySizeOffset"),
    };

    dlclose(library);
    if (!members.stride || !types.stride)
        return;
    find_fields(&members, &types);
    (*jvmti)->GetVersionNumber(jvmti, &version);
    layout.has_frames = knows_frames();
    version = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
    layout.has_handles = layout.const_method.exists && layout.const_method_size.exists &&
                         version <= LAST_RELEASE_WITH_HANDLES;
    layout.has_slow_ids = version == VERSION_OF_JDK_8 && layout.mirror_class.exists &&
                          layout.class_methods.exists && layout.array_length.exists &&
                          layout.array_items.exists;
}

void hotspot_prepare_method_arrays(JNIEnv *jni)
{
    if (!layout.has_slow_ids || unsafe.instance || !jni || (*jni)->PushLocalFrame(jni, 2) != 0)
        return;

    jclass class = (*jni)->FindClass(jni, "sun/misc/Unsafe");
    jfieldID field =
        class ? (*jni)->GetStaticFieldID(jni, class, "theUnsafe", "Lsun/misc/Unsafe;") : NULL;

    unsafe.get_long =
        field ? (*jni)->GetMethodID(jni, class, "getLong", "(Ljava/lang/Object;J)J") : NULL;
    if (unsafe.get_long)
        unsafe.instance =
            (*jni)->NewGlobalRef(jni, (*jni)->GetStaticObjectField(jni, class, field));
    (*jni)->ExceptionClear(jni);
    (*jni)->PopLocalFrame(jni, NULL);
}

struct hotspot_method_array hotspot_method_array_of(JNIEnv *jni, jclass class)
{
    if (!unsafe.instance || !jni || (*jni)->PushLocalFrame(jni, 1) != 0)
        return (struct hotspot_method_array){0};

    jlong offset = read_number(NULL, layout.mirror_class);
    uintptr_t address =
        (uintptr_t)(*jni)->CallLongMethod(jni, unsafe.instance, unsafe.get_long, class, offset);
    bool failed = (*jni)->ExceptionCheck(jni) || !address;

    (*jni)->ExceptionClear(jni);
    (*jni)->PopLocalFrame(jni, NULL);
    if (failed)
        return (struct hotspot_method_array){0};

    const uint8_t *array = read_pointer((const void *)address, layout.class_methods);

    return (struct hotspot_method_array){(const void *)(array + layout.array_items.at),
                                         (size_t)read_number(array, layout.array_length)};
}

uintptr_t hotspot_handle_of(jmethodID id)
{
    uintptr_t handle = layout.has_handles && id ? *(const volatile uintptr_t *)id : 0;

    return handle < LOWEST_HANDLE ? 0 : handle;
}

uintptr_t hotspot_bytecodes_of(uintptr_t handle)
{
    return (uintptr_t)read_pointer((const void *)handle, layout.const_method) +
           layout.const_method_size.at;
}

/* Each segment of a heap has a byte that says how far back its block starts, or the next hop. */
static const uint8_t *blob_in_heap(const uint8_t *heap, const uint8_t *code)
{
    const uint8_t *memory = heap + layout.heap_memory.at;
    const uint8_t *low = read_pointer(memory, layout.space_low);
    const volatile uint8_t *hops =
        read_pointer(heap + layout.heap_segment_map.at, layout.space_low);
    int32_t bits = read_number(heap, layout.heap_segment_bits);

    if (code < low || code >= read_pointer(memory, layout.space_high))
        return NULL;

    size_t segment = (size_t)(code - low) >> bits;

    for (size_t hop; (hop = hops[segment]); segment -= hop)
        if (hop == FREE_SEGMENT || hop > segment)
            return NULL;
    return low + (segment << bits) + layout.block_size.at;
}

static const uint8_t *blob_holding(const uint8_t *code)
{
    if (layout.only_heap.exists)
        return blob_in_heap(read_pointer(NULL, layout.only_heap), code);

    const uint8_t *heaps = read_pointer(NULL, layout.heaps), *blob = NULL;
    int32_t count = read_number(heaps, layout.list_length);

    for (int32_t i = 0; i < count && i < MAX_HEAPS && !blob; i++)
        blob = blob_in_heap(
            pointer_at(read_pointer(heaps, layout.list_items), (size_t)i * sizeof(void *)), code);
    return blob;
}

/* Releases keep a place in a blob either as a pointer, or as an offset from `base`. */
static const uint8_t *place_in(const uint8_t *blob, struct field pointer, struct field offset,
                               const uint8_t *base)
{
    if (pointer.exists)
        return read_pointer(blob, pointer);
    return offset.exists ? base + read_number(blob, offset) : NULL;
}

/* NULL for code that is only a part of a blob. */
static const uint8_t *blob_starting_at(const uint8_t *code)
{
    const uint8_t *blob = blob_holding(code);

    return blob && blob < code &&
                   place_in(blob, layout.code_begin, layout.code_offset, blob) == code
               ? blob
               : NULL;
}

static uint32_t offset_of(const uint8_t *place, const uint8_t *code)
{
    uintptr_t offset = (uintptr_t)place - (uintptr_t)code;

    return offset < JVM_NO_OFFSET ? (uint32_t)offset : JVM_NO_OFFSET;
}

static uint32_t frame_bytes_of(const uint8_t *blob)
{
    int32_t words = blob ? read_number(blob, layout.frame_words) : 0;

    return words > 0 ? (uint32_t)words * (uint32_t)sizeof(void *) : 0;
}

bool hotspot_describe_method(const void *code, struct hotspot_method *method)
{
    const uint8_t *blob = layout.has_frames ? blob_starting_at(code) : NULL;

    if (!blob)
        return false;

    bool is_osr = read_number(blob, layout.entry_bci) >= 0;
    const uint8_t *entry = is_osr ? read_pointer(blob, layout.osr_entry)
                                  : place_in(blob, layout.entry, layout.entry_offset, code);

    method->size = (size_t)(blob + read_number(blob, layout.data_offset) - (const uint8_t *)code);
    method->compile_id = (uint32_t)read_number(blob, layout.compile_id);
    method->notes = (struct jvm_frame_notes){
        JVM_COMPILED_METHOD,
        frame_bytes_of(blob),
        offset_of(entry, code),
        (uint32_t)read_number(blob, layout.frame_complete),
        offset_of(blob + read_number(blob, layout.stubs), code),
        .original_pc_slot = (uint32_t)read_number(blob, layout.original_pc),
    };
    for (size_t i = 0; i < 2; i++)
        method->notes.deopt_handlers[i] =
            offset_of(place_in(blob, layout.deopt[i], layout.deopt_offset[i], blob), code);
    return true;
}

bool hotspot_place_is_unused(const void *code, size_t size, uint32_t compile_id)
{
    const uint8_t *blob = blob_holding(code);

    if (!blob || blob != blob_holding((const uint8_t *)code + size - 1))
        return false;

    bool is_free = !(blob - layout.block_size.at)[layout.block_is_used.at];

    return is_free || (blob == blob_starting_at(code) &&
                       (uint32_t)read_number(blob, layout.compile_id) == compile_id);
}

bool hotspot_describe_stub(const void *code, struct jvm_frame_notes *notes)
{
    if (layout.has_frames)
        *notes = (struct jvm_frame_notes){JVM_STUB, frame_bytes_of(blob_starting_at(code))};
    return layout.has_frames;
}

bool hotspot_next_codelet(struct hotspot_codelet *codelet)
{
    const uint8_t *queue = layout.has_frames ? read_pointer(NULL, layout.codelets) : NULL;

    if (!queue)
        return false;

    const uint8_t *first = read_pointer(queue, layout.queue_buffer);
    const uint8_t *end = first + read_number(queue, layout.queue_end);
    const uint8_t *start = codelet->start ? codelet->start + codelet->size : first;
    int32_t size = start < end ? read_number(start, layout.codelet_bytes) : 0;

    if (size <= 0 || size > end - start)
        return false;

    const char *name = (const char *)read_pointer(start, layout.codelet_name) ?: "";
    uintptr_t header_end = (uintptr_t)start + layout.codelet_size.at;
    bool is_entry = strstr(name, "method entry point");

    *codelet = (struct hotspot_codelet){start, (size_t)size};
    codelet->notes.kind = is_entry ? JVM_METHOD_ENTRY : JVM_BYTECODE;
    codelet->notes.entry = (uint32_t)(layout.codelet_size.at + -header_end % CODELET_ALIGNMENT);
    return true;
}
