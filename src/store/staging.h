/* A temporary database in which SQLite sorts an import's calls, in bounded memory. */
#pragma once

#include "call/facts.h"
#include "store/db/store.h"

/* All that is kept of a log entry: of its URL, only the space, the method and a thread's hash. */
struct logged_call {
    int64_t at_ms;
    double latency; /* -1 if the log does not give it */
    int16_t status;
    int8_t latency_name; /* index of the field name that gives the unit; -1 for milliseconds */
    bool is_coarse;      /* the time has no seconds */
    uint32_t thread;     /* 0 if the URL names none */
    struct call_facts facts;
};

struct staged_call {
    struct logged_call call;
    int64_t log;    /* index of the log that the call came from */
    int64_t number; /* of the call in that log, from 1 */
};

/* Close the result with store_close. SQLite unlinks its temporary files as it opens them. */
struct store *staging_open(struct error *error);
/* staging_each reports any failure to add. */
void staging_add(struct store *staging, const struct staged_call *staged);
/* Visits the calls in order of time. Afterwards the store can only be closed. */
bool staging_each(struct store *staging,
                  void (*visit)(void *context, const struct staged_call *staged), void *context,
                  struct error *error);
