#include "convert/names/search/download.h"

#include "format/support/text.h"

static const char *server_urls(void)
{
    const char *urls = or_empty(getenv("DEBUGINFOD_URLS"));

    return urls + strspn(urls, " ");
}

#ifdef HAVE_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "convert/names/search/search.h"
#include "format/support/units.h"

/* The library is loaded only when wanted: it brings in thirty others, which slow every start. */
struct downloader {
    const struct console *console;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;
    __typeof__(debuginfod_set_user_data) *set_user_data;
    __typeof__(debuginfod_find_debuginfo) *find[DOWNLOAD_DEBUG_FILE + 1];
    debuginfod_client *client;
    pthread_mutex_t lock;
    bool timed_out, failed;
};

struct download {
    const struct console *console;
    char *label;
    bool announced;
};

static int show_progress(debuginfod_client *client, long done_bytes, long total_bytes)
{
    __typeof__(debuginfod_get_user_data) *get_user_data =
        dlsym(RTLD_DEFAULT, "debuginfod_get_user_data");
    struct download *download = get_user_data(client);

    if (total_bytes <= 0)
        return 0;
    if (!download->announced)
        console_note(download->console, "%s (%s)", download->label,
                     format_size((uint64_t)total_bytes).text);
    download->announced = true;
    console_progress(download->console, download->label, (double)done_bytes / (double)total_bytes);
    return 0;
}

static bool load_library(struct downloader *downloader)
{
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_GLOBAL);

    if (!library)
        return false;

    __typeof__(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");

    downloader->end = dlsym(library, "debuginfod_end");
    downloader->set_progressfn = dlsym(library, "debuginfod_set_progressfn");
    downloader->set_user_data = dlsym(library, "debuginfod_set_user_data");
    downloader->find[DOWNLOAD_BINARY] = dlsym(library, "debuginfod_find_executable");
    downloader->find[DOWNLOAD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
    downloader->client = begin();
    return downloader->client;
}

struct downloader *downloader_new(const struct console *console)
{
    if (!*server_urls())
        return NULL;

    struct downloader *downloader = NEW(struct downloader);

    downloader->console = console;
    if (!load_library(downloader)) {
        console_warn(console, "DEBUGINFOD_URLS is set, but libdebuginfod cannot be loaded: %s",
                     or_empty(dlerror()));
        free(downloader);
        return NULL;
    }
    /* The library's defaults wait three times 90 s for a silent server. */
    setenv("DEBUGINFOD_TIMEOUT", "20", false);
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
    downloader->set_progressfn(downloader->client, show_progress);
    pthread_mutex_init(&downloader->lock, NULL);
    return downloader;
}

void downloader_free(struct downloader *downloader)
{
    if (!downloader)
        return;
    downloader->end(downloader->client);
    pthread_mutex_destroy(&downloader->lock);
    free(downloader);
}

static void note_failure(struct downloader *downloader, int code)
{
    if (code == ETIME) {
        console_warn(downloader->console,
                     "debuginfod at %s timed out after %s s, and is not asked again; "
                     "raise DEBUGINFOD_TIMEOUT to wait longer",
                     server_urls(), or_empty(getenv("DEBUGINFOD_TIMEOUT")));
        downloader->timed_out = true;
    } else if (code != ENOENT && !downloader->failed) {
        console_warn(downloader->console, "debuginfod at %s failed: %s", server_urls(),
                     strerror(code));
        downloader->failed = true;
    }
}

static char *fetch(struct downloader *downloader, enum download_kind kind,
                   const struct build_id *build_id, const char *name)
{
    struct download download = {
        .console = downloader->console,
        .label = string_printf("downloading %s%s",
                               kind == DOWNLOAD_BINARY ? "" : "the debug file of ", name),
    };
    char *path = NULL;

    downloader->set_user_data(downloader->client, &download);

    int result = downloader->find[kind](downloader->client, build_id->data, build_id->size, &path);

    if (download.announced)
        console_progress_end(download.console);
    free(download.label);
    if (result >= 0) {
        close(result);
        return path;
    }
    note_failure(downloader, -result);
    return NULL;
}

/* The library does not look in its cache without going on to the servers. */
static char *cached_path(enum download_kind kind, const struct build_id *build_id)
{
    const char *own = getenv("DEBUGINFOD_CACHE_PATH"), *caches = getenv("XDG_CACHE_HOME");

    return string_printf("%s%s%s/%s/%s", own ?: caches ?: or_empty(getenv("HOME")),
                         own || caches ? "" : "/.cache", own ? "" : "/debuginfod_client",
                         format_build_id(build_id).text,
                         kind == DOWNLOAD_BINARY ? "executable" : "debuginfo");
}

char *downloader_fetch(struct downloader *downloader, enum download_kind kind,
                       const struct build_id *build_id, const char *name)
{
    if (!downloader || !build_id->size)
        return NULL;
    pthread_mutex_lock(&downloader->lock);

    char *path = downloader->timed_out ? cached_path(kind, build_id)
                                       : fetch(downloader, kind, build_id, name);

    pthread_mutex_unlock(&downloader->lock);
    return path;
}

#else

struct downloader *downloader_new(const struct console *console)
{
    if (*server_urls())
        console_note(console, "DEBUGINFOD_URLS is not used: this build has no libdebuginfod");
    return NULL;
}

void downloader_free(UNUSED struct downloader *downloader)
{
}

char *downloader_fetch(UNUSED struct downloader *downloader, UNUSED enum download_kind kind,
                       UNUSED const struct build_id *build_id, UNUSED const char *name)
{
    return NULL;
}

#endif
