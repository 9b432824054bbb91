/*
 * The few facts that JVMTI does not give. HotSpot exports the layout of its structures for
 * debuggers, and only what those tables name is read. On any other JVM these functions find
 * nothing.
 */
#pragma once

#include <jvmti.h>
#include <stdbool.h>

#include "format/jvm/frame_notes.h"

/* Call it once, before the others. */
void hotspot_learn_layout(jvmtiEnv *jvmti);

/*
 * The Method* by which an interpreted frame names its method; 0 if its class is unloaded. It stays
 * safe to ask, from any thread.
 */
uintptr_t hotspot_handle_of(jmethodID id);
/* Where its bytecodes lie. The method's class must not be unloaded meanwhile. */
uintptr_t hotspot_bytecodes_of(uintptr_t handle);

/*
 * JDK 8 takes time for each new jmethodID in proportion to their number, a minute in all for a
 * large program. But it accepts any pointer to a Method* for one, and a class has an array of
 * those.
 */
struct hotspot_method_array {
    const uintptr_t *slots; /* NULL on other releases */
    size_t count;
};

/* Call it from one thread, before the next. */
void hotspot_prepare_method_arrays(JNIEnv *jni);
/* For a class that has been prepared. Redefining it replaces the array. */
struct hotspot_method_array hotspot_method_array_of(JNIEnv *jni, jclass class);

struct hotspot_method {
    struct jvm_frame_notes notes;
    size_t size;         /* with its stubs, which JDK 8 leaves out */
    uint32_t compile_id; /* from 1 */
};

/* Each is false if the JVM's frames are not known. */
bool hotspot_describe_method(const void *code, struct hotspot_method *method);
bool hotspot_describe_stub(const void *code, struct jvm_frame_notes *notes);

/* Whether the place of a compiled method that was unloaded has yet to be given to other code. */
bool hotspot_place_is_unused(const void *code, size_t size, uint32_t compile_id);

struct hotspot_codelet {
    const uint8_t *start;
    size_t size;
    struct jvm_frame_notes notes;
};

/* Moves on to the next piece of the interpreter. A zeroed `codelet` gets the first. */
bool hotspot_next_codelet(struct hotspot_codelet *codelet);
