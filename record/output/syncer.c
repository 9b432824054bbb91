#include "record/output/syncer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "format/support/memory.h"

enum { MAX_PENDING = 8 };

struct syncer {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int fds[MAX_PENDING];
    size_t added, synced;
    int failure;
    bool ending;
};

/* Some file systems cannot sync, folders above all. That is no fault of the data. */
static int sync_file(int fd)
{
    return fsync(fd) == 0 || errno == EINVAL || errno == ENOTSUP ? 0 : errno;
}

static void *run(void *argument)
{
    struct syncer *syncer = argument;

    pthread_setname_np(pthread_self(), "rec-syncer");
    pthread_mutex_lock(&syncer->lock);
    while (!syncer->ending || syncer->synced < syncer->added) {
        if (syncer->synced == syncer->added) {
            pthread_cond_wait(&syncer->changed, &syncer->lock);
            continue;
        }

        int fd = syncer->fds[syncer->synced % MAX_PENDING];

        pthread_mutex_unlock(&syncer->lock);

        int failure = sync_file(fd);

        close(fd);
        pthread_mutex_lock(&syncer->lock);
        if (!syncer->failure)
            syncer->failure = failure;
        syncer->synced++;
        pthread_cond_broadcast(&syncer->changed);
    }
    pthread_mutex_unlock(&syncer->lock);
    return NULL;
}

struct syncer *syncer_new(struct error *err)
{
    struct syncer *syncer = NEW(struct syncer);

    pthread_mutex_init(&syncer->lock, NULL);
    pthread_cond_init(&syncer->changed, NULL);

    int code = pthread_create(&syncer->thread, NULL, run, syncer);

    if (code) {
        free(syncer);
        error_set(err, code, false, "cannot start the thread that syncs the output");
        return NULL;
    }
    return syncer;
}

void syncer_free(struct syncer *syncer)
{
    if (!syncer)
        return;
    pthread_mutex_lock(&syncer->lock);
    syncer->ending = true;
    pthread_cond_broadcast(&syncer->changed);
    pthread_mutex_unlock(&syncer->lock);
    pthread_join(syncer->thread, NULL);
    pthread_cond_destroy(&syncer->changed);
    pthread_mutex_destroy(&syncer->lock);
    free(syncer);
}

void syncer_add(struct syncer *syncer, int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    int failure = copy < 0 ? sync_file(fd) : 0;

    pthread_mutex_lock(&syncer->lock);
    while (syncer->added - syncer->synced == MAX_PENDING)
        pthread_cond_wait(&syncer->changed, &syncer->lock);
    if (copy >= 0)
        syncer->fds[syncer->added++ % MAX_PENDING] = copy;
    if (!syncer->failure)
        syncer->failure = failure;
    pthread_cond_broadcast(&syncer->changed);
    pthread_mutex_unlock(&syncer->lock);
}

bool syncer_is_idle(struct syncer *syncer)
{
    pthread_mutex_lock(&syncer->lock);

    bool idle = syncer->synced == syncer->added;

    pthread_mutex_unlock(&syncer->lock);
    return idle;
}

void syncer_wait(struct syncer *syncer)
{
    pthread_mutex_lock(&syncer->lock);
    while (syncer->synced < syncer->added)
        pthread_cond_wait(&syncer->changed, &syncer->lock);
    pthread_mutex_unlock(&syncer->lock);
}

int syncer_failure(struct syncer *syncer)
{
    pthread_mutex_lock(&syncer->lock);

    int failure = syncer->failure;

    pthread_mutex_unlock(&syncer->lock);
    return failure;
}
