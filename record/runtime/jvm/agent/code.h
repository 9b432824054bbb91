/* Announces generated code in the dump, with what conv needs to name and leave its frames. */
#pragma once

#include <jvmti.h>
#include <stdint.h>

/* `compile_info` is that of the event CompiledMethodLoad. */
void code_announce_method(jvmtiEnv *jvmti, jmethodID id, const void *code, size_t size,
                          const void *compile_info, uint64_t time_ns);
void code_announce_stub(const char *name, const void *code, size_t size, uint64_t time_ns);

/*
 * Events come through a queue, so new code may run before it is announced. If the place of an
 * unloaded method is still unused, this says so: all samples there until now are then the old
 * one's.
 */
void code_announce_unload(const void *code);
void code_forget_all(void);
