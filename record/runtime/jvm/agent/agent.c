/*
 * A JVMTI agent that announces a JVM's methods and all of its generated code in a jitdump. The
 * recorder loads it with the option "since=NANOSECONDS"; see doc/java.md.
 */
#include <jvmti.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "record/runtime/jvm/agent/code.h"
#include "record/runtime/jvm/agent/dump.h"
#include "record/runtime/jvm/agent/hotspot.h"
#include "record/runtime/jvm/agent/methods.h"

#define UNUSED __attribute__((unused))

enum { MAX_START_TRIES = 800, START_PAUSE_US = 10000, WATCH_PAUSE_US = 250000 };

/* It is loaded once, and then serves one dump after another. */
static struct {
    pthread_mutex_t lock; /* for switching events and the watcher on and off */
    jvmtiEnv *jvmti;
    bool is_watching;
    _Atomic bool is_live;
    /* While a thread goes through the code that was there before: the time to give that. */
    _Atomic pthread_t replayer;
    uint64_t replay_ns;
} agent = {PTHREAD_MUTEX_INITIALIZER};

static bool set_events(jvmtiEnv *jvmti, jvmtiEventMode mode)
{
    static const jvmtiEvent events[] = {JVMTI_EVENT_CLASS_PREPARE, JVMTI_EVENT_COMPILED_METHOD_LOAD,
                                        JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
                                        JVMTI_EVENT_DYNAMIC_CODE_GENERATED};
    bool ok = true;

    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        ok &= !(*jvmti)->SetEventNotificationMode(jvmti, mode, events[i], NULL);
    return ok;
}

/* Only the JVM's own threads may switch events off, so the first event after the dump's end does.
 */
static bool is_wanted(jvmtiEnv *jvmti)
{
    if (dump_is_open())
        return agent.is_live;
    if (pthread_mutex_trylock(&agent.lock) == 0) {
        if (!dump_is_open())
            set_events(jvmti, JVMTI_DISABLE);
        pthread_mutex_unlock(&agent.lock);
    }
    return false;
}

static uint64_t event_time_ns(void)
{
    return agent.replayer == pthread_self() ? agent.replay_ns : dump_now_ns();
}

static void JNICALL on_class(jvmtiEnv *jvmti, JNIEnv *jni, UNUSED jthread thread, jclass class)
{
    if (is_wanted(jvmti))
        methods_list_class(jvmti, jni, class, dump_now_ns());
}

static void JNICALL on_method(jvmtiEnv *jvmti, jmethodID id, jint size, const void *code,
                              UNUSED jint map_length, UNUSED const jvmtiAddrLocationMap *map,
                              const void *compile_info)
{
    if (is_wanted(jvmti))
        code_announce_method(jvmti, id, code, (size_t)size, compile_info, event_time_ns());
}

static void JNICALL on_unload(jvmtiEnv *jvmti, UNUSED jmethodID id, const void *code)
{
    if (is_wanted(jvmti))
        code_announce_unload(code);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *code, jint size)
{
    if (is_wanted(jvmti))
        code_announce_stub(name, code, (size_t)size, event_time_ns());
}

static void forget_all(void)
{
    methods_forget_all();
    code_forget_all();
}

/* A warm JVM may have no event for hours, and would neither see the recorder come nor go. */
static void *watch(void *unused)
{
    for (bool is_open = true; is_open;) {
        usleep(WATCH_PAUSE_US);
        dump_check_lease();
        methods_follow_moves();
        pthread_mutex_lock(&agent.lock);
        is_open = agent.is_watching = dump_is_open();
        if (!is_open)
            forget_all();
        pthread_mutex_unlock(&agent.lock);
    }
    return unused;
}

static bool start_watching(void)
{
    sigset_t all, before;
    pthread_t thread;

    /* The JVM's signals are for its own threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    bool started = pthread_create(&thread, NULL, watch, NULL) == 0;

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_setname_np(thread, "ringtape-agent");
        pthread_detach(thread);
    }
    return started;
}

static void replay(jvmtiEnv *jvmti, JNIEnv *jni, uint64_t time_ns)
{
    agent.is_live = true;
    agent.replay_ns = time_ns;
    agent.replayer = pthread_self();
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    methods_list_all(jvmti, jni, time_ns);
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    agent.replayer = 0;
}

/* Nothing could be named before. */
static void JNICALL on_live(jvmtiEnv *jvmti, JNIEnv *jni, UNUSED jthread thread)
{
    replay(jvmti, jni, agent.replay_ns);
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
    jvmtiEventCallbacks callbacks = {.VMInit = on_live,
                                     .ClassPrepare = on_class,
                                     .CompiledMethodLoad = on_method,
                                     .CompiledMethodUnload = on_unload,
                                     .DynamicCodeGenerated = on_stub};
    jvmtiEnv *jvmti = environment_of(vm);

    if (!jvmti)
        return NULL;
    if ((*jvmti)->AddCapabilities(jvmti, &capabilities) ||
        (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks)) {
        (*jvmti)->DisposeEnvironment(jvmti);
        return NULL;
    }
    hotspot_learn_layout(jvmti);
    return jvmti;
}

static bool start_events(JavaVM *vm)
{
    forget_all();
    agent.jvmti = agent.jvmti ?: subscribe(vm);
    agent.is_watching = agent.is_watching || start_watching();
    return agent.jvmti && agent.is_watching && set_events(agent.jvmti, JVMTI_ENABLE);
}

static enum dump_opening begin_dump(JavaVM *vm, bool leased)
{
    pthread_mutex_lock(&agent.lock);

    enum dump_opening opening = dump_open(leased);

    if (opening == DUMP_CREATED && !start_events(vm)) {
        dump_close();
        opening = DUMP_FAILED;
    }
    pthread_mutex_unlock(&agent.lock);
    return opening;
}

/* A JVM whose profiling fails still starts. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, UNUSED char *options, UNUSED void *reserved)
{
    enum dump_opening opening = begin_dump(vm, false);

    agent.replay_ns = dump_now_ns();
    if (opening == DUMP_CREATED)
        (*agent.jvmti)
            ->SetEventNotificationMode(agent.jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    else if (opening == DUMP_FAILED)
        fputs("ringtape-jvmti: cannot write an executable jitdump in /tmp\n", stderr);
    return JNI_OK;
}

/* New C libraries give strtoull() a symbol that old ones lack. */
static uint64_t number_at(const char *text)
{
    uint64_t number = 0;

    while (*text >= '0' && *text <= '9')
        number = 10 * number + (uint64_t)(*text++ - '0');
    return number;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, UNUSED void *reserved)
{
    const char *since = options ? strstr(options, "since=") : NULL;
    enum dump_opening opening = begin_dump(vm, since != NULL);
    JNIEnv *jni = NULL;

    (*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6);
    if (opening == DUMP_CREATED)
        replay(agent.jvmti, jni, since ? number_at(since + strlen("since=")) : dump_now_ns());
    return opening == DUMP_FAILED ? JNI_ERR : JNI_OK;
}

JNIEXPORT void JNICALL Agent_OnUnload(UNUSED JavaVM *vm)
{
    dump_close();
}
