/*
 * The methods that the dump lists. Each is described once, with its name, its lines and the handle
 * that its interpreted frames hold. Compiled code then refers to it by a number.
 */
#pragma once

#include <jvmti.h>
#include <stdint.h>

void methods_list_class(jvmtiEnv *jvmti, JNIEnv *jni, jclass class, uint64_t time_ns);
/* Those that were loaded before the agent came. */
void methods_list_all(jvmtiEnv *jvmti, JNIEnv *jni, uint64_t time_ns);

/* Lists the method first, if it is new. 0 if it cannot be named. */
uint32_t methods_number_of(jvmtiEnv *jvmti, jmethodID id);
/* "Ljava/lang/String;.indexOf(I)I", for free(); or NULL. */
char *methods_full_name(jvmtiEnv *jvmti, jmethodID id);

/*
 * Redefining a class moves its methods, and no event tells. This announces their new handles, and
 * forgets unloaded methods. It makes no call to the JVM.
 */
void methods_follow_moves(void);
void methods_forget_all(void);
