/*
 * false_python SCENE: looks like CPython 3.13 from outside, and burns CPU time in a chain of five
 * frames, "first" to "fifth", that is sound or damaged.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FRAME_COUNT = 5, MIDDLE = 2, OBJECT_WORDS = 64, CODE_BYTES = 200 };

/* In words. */
enum { TYPE = 1, LENGTH = 2, TYPE_NAME = 3, TYPE_SIZE = 4, STRING_STATE = 4, STRING_DATA = 5 };
enum { CODE_PATH = 14, CODE_NAME = 16, THREAD_FRAME = 9, THREAD_ID = 19 };
enum { FRAME_CODE, FRAME_PREVIOUS, FRAME_OWNER = 8 };

typedef volatile uint64_t *object;

static volatile uint64_t heap[64][OBJECT_WORDS];
static size_t object_count;

static object new_object(object type)
{
    heap[object_count][TYPE] = (uintptr_t)type;
    return heap[object_count++];
}

static object new_type(const char *name, uint64_t size)
{
    object type = new_object(NULL);

    type[TYPE_NAME] = (uintptr_t)name;
    type[TYPE_SIZE] = size;
    return type;
}

static object new_string(object type, const char *text)
{
    enum { COMPACT_ASCII = 1 << 2 | 1 << 5 | 1 << 6 };
    object string = new_object(type);

    string[LENGTH] = strlen(text);
    string[STRING_STATE] = COMPACT_ASCII;
    memcpy((void *)(string + STRING_DATA), text, strlen(text));
    return string;
}

static uint64_t next_random(void)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 20;
}

static __attribute__((noinline)) void spin(void)
{
    for (volatile int i = 0; i < 20000; i++)
        continue;
}

/* One word at a time, of any object, becomes a number or a pointer to another. */
static void scramble_and_spin(void)
{
    object word = &heap[next_random() % object_count][next_random() % (THREAD_ID + 1)];
    uint64_t before = *word;

    *word = next_random() % 2 ? next_random() : (uintptr_t)heap[next_random() % object_count];
    spin();
    *word = before;
}

int main(int argc, char **argv)
{
    static const char *const names[FRAME_COUNT] = {"first", "second", "third", "fourth", "fifth"};
    const char *scene = argc > 1 ? argv[1] : "";
    object code_type = new_type("code", CODE_BYTES), string_type = new_type("str", 0);
    object thread = new_object(NULL), frames[FRAME_COUNT], codes[FRAME_COUNT];
    volatile uint64_t entry[OBJECT_WORDS] = {[FRAME_OWNER] = UINT64_C(3) << 48};
    char secret[32];
    pthread_key_t key;

    for (size_t i = 0; i < FRAME_COUNT; i++) {
        codes[i] = new_object(code_type);
        codes[i][CODE_NAME] = (uintptr_t)new_string(string_type, names[i]);
        codes[i][CODE_PATH] = (uintptr_t)new_string(string_type, "false.py");
        frames[i] = new_object(NULL);
        frames[i][FRAME_CODE] = (uintptr_t)codes[i];
        frames[i][FRAME_PREVIOUS] = (uintptr_t)(i ? frames[i - 1] : entry);
    }
    thread[THREAD_FRAME] = (uintptr_t)frames[FRAME_COUNT - 1];
    thread[THREAD_ID] = pthread_self();
    snprintf(secret, sizeof secret, "password-%d", 4711 * 4711);

    object data = new_string(new_type("Buffer", 0), secret);

    if (!strcmp(scene, "code"))
        frames[MIDDLE][FRAME_CODE] = (uintptr_t)data;
    if (!strcmp(scene, "name"))
        codes[MIDDLE][CODE_NAME] = (uintptr_t)data;
    if (!strcmp(scene, "link"))
        frames[MIDDLE][FRAME_PREVIOUS] = 0xdead0000;
    if (!strcmp(scene, "circle"))
        frames[MIDDLE][FRAME_PREVIOUS] = (uintptr_t)frames[FRAME_COUNT - 1];
    if (!strcmp(scene, "version"))
        code_type[TYPE_SIZE] = CODE_BYTES + 16;
    pthread_key_create(&key, NULL);
    pthread_setspecific(key, (void *)thread);
    while (clock() < CLOCKS_PER_SEC / 2)
        !strcmp(scene, "scramble") ? scramble_and_spin() : spin();
    pthread_setspecific(key, NULL);
    return 0;
}
