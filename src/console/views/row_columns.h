/* The columns of spaces and projects. */
#pragma once

#include "console/state/state.h"

enum row_kind {
    OF_SPACES = 1 << 0,
    OF_PROJECTS = 1 << 1,
};

/* Their items are rows of the snapshot. */
extern const struct column row_columns[];

enum role state_role(enum row_state state);
/* "backoff 3.1s #3", "paused 5m30s left": the word, then as much more as fits. */
void draw_row_state(struct console *console, struct pen *pen, const void *item);
