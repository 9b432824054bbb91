/*
 * rec's end of the channel to the bundler. It starts one when there is none, so a bundler that dies
 * or sticks costs only what it was doing.
 *
 * `err->code` is ECHILD if the bundler was lost, and ETIMEDOUT if it slept in a file system.
 */
#pragma once

#include "record/bundle/opener/opener.h"
#include "record/bundler/protocol.h"

struct bundler_link;

/* While `*hurry` is set, a bundler is given up sooner. */
struct bundler_link *bundler_link_new(const _Atomic bool *hurry);
void bundler_link_free(struct bundler_link *link);

/* Counts the bundlers, from 1. What one was given is unknown to the next. */
uint32_t bundler_link_generation(struct bundler_link *link);

/* Each gives it a file for the next request. */
bool bundler_link_give(struct bundler_link *link, int fd, struct error *err);
bool bundler_link_give_held(struct bundler_link *link, struct opener *opener,
                            const struct held_file *file, struct error *err);

/* Replaces `*reply`, which starts zeroed and needs wire_free() in any case. */
bool bundler_link_call(struct bundler_link *link, const struct bundler_request *request,
                       struct bundler_reply *reply, struct error *err);

/* Any thread may ask. 0 if there is no bundler now. */
int bundler_link_pid(const struct bundler_link *link);
