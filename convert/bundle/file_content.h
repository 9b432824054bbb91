/*
 * The bytes of one bundled file. Its pieces wait, as they came or still packed in the tape, until
 * someone asks for it: most files of a recording are never sampled.
 */
#pragma once

#include "convert/bundle/bundle.h"
#include "convert/bundle/piece_store.h"
#include "format/support/once.h"

struct file_piece {
    struct bundled_run run;
    struct stored_piece stored;
};

struct packed_chunk {
    int fd;
    struct chunk chunk;
};

struct file_content {
    ARRAY(struct file_piece) pieces;
    ARRAY(struct packed_chunk) packed;
    struct once assembling;
    struct bytes bytes;
    struct error *failure;
};

/* Takes the piece's data. */
bool file_content_add(struct file_content *content, struct piece_store *store,
                      struct bundle_piece *piece, struct error *err);
/* Sets the file's runs, and whether it is whole, as far as that can be told without unpacking. */
void file_content_survey(struct file_content *content, struct bundled_file *file);
/* Any thread may call it. The first call surveys the file again. */
bool file_content_get(struct file_content *content, struct piece_store *store,
                      struct bundled_file *file, size_t jobs, struct error *err);
void file_content_free(struct file_content *content);
