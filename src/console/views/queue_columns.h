/* The columns of the Queue view's tables. */
#pragma once

#include "console/state/queue.h"

/* Kinds of table. */
enum {
    WITHOUT_TEXT = 1 << 0,
    WITH_TEXT = 1 << 1,
};

/* Their items are a struct listed_call and a struct call_group. SENDER has the fitted width. */
extern const struct column queue_call_columns[], queue_group_columns[];

/* It lasts until another call's is asked for. */
const struct call_history *queue_history(struct console *console, int64_t call_id);
/* Its name, or words for having none. */
const char *queue_group_title(const char *name, enum grouping grouping);
