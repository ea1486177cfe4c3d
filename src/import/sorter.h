/* Puts any number of logged calls in order of time, in flat memory, through a temporary file. */
#pragma once

#include "import/log_call.h"

struct sorted_call {
    struct logged_call call;
    size_t log;     /* which it came from */
    int64_t number; /* in that log, from 1 */
};

struct sorter;

struct sorter *sorter_new(void);
void sorter_free(struct sorter *sorter);

void sorter_add(struct sorter *sorter, const struct sorted_call *call);
/* Afterwards the sorter can only be freed. */
bool sorter_each(struct sorter *sorter,
                 void (*visit)(void *context, const struct sorted_call *call), void *context,
                 struct error *error);
