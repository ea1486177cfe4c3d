/* The calls that were waiting or dead at a snapshot's instant, and the history of one call. */
#pragma once

#include "model/call_history.h"

struct listed_call {
    struct stored_call call;
    bool dead;
    struct death death;
};

/* Start it as {0}, and free its list. */
struct backlog {
    ARRAY(struct listed_call) list; /* the latest dead, then the oldest waiting */
    bool partial;                   /* there are more than it holds */
};

/*
 * The filter is part of a space, label, project or method, or the word "dead" or "waiting". This
 * and the rest need a transaction.
 */
void backlog_read(struct model *model, const struct snapshot *snapshot, const char *filter,
                  struct backlog *backlog);
