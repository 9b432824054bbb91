/* Files from the debuginfod servers in $DEBUGINFOD_URLS. Any thread may ask. */
#pragma once

#include "format/support/console.h"
#include "format/wire.h"

enum download_kind { DOWNLOAD_BINARY, DOWNLOAD_DEBUG_FILE };

struct downloader;

/* NULL if no server is named. Call it while no other thread runs: it sets the environment. */
struct downloader *downloader_new(const struct console *console);
void downloader_free(struct downloader *downloader);

/*
 * The file's path in debuginfod's cache, for the caller to free; or NULL. `name` is for messages.
 * After a time-out it warns, and from then on gives only the path that the file would have there.
 */
char *downloader_fetch(struct downloader *downloader, enum download_kind kind,
                       const struct build_id *build_id, const char *name);
