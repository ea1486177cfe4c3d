/* A thread that does one slow job at a time, so that the loop never waits for the disk. */
#pragma once

#include "base/error.h"

#include <event2/event.h>

struct worker;

/* `work` runs on the thread, then `done` on the loop. They never run at once. */
struct worker *worker_new(struct event_base *base, void (*work)(void *context),
                          void (*done)(void *context), void *context, struct error *error);
/* Waits for a job that is under way, whose `done` is not called. */
void worker_free(struct worker *worker);

/* Busy lasts from worker_start until `done` is called. */
bool worker_is_busy(const struct worker *worker);
void worker_start(struct worker *worker);
