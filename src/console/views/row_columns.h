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
/* The row's waiting urgent calls; 0 while they are merely on their way and no control is set. */
int64_t urgent_to_show(const struct snapshot *snapshot, const struct row *row);
/* "2 urgent, " before a state, unless none waits. */
void draw_urgent_count(struct pen *pen, int64_t waiting);
/* " 10/min 5m left" after a state, as far as it fits. Names the control's target unless `own`. */
void draw_control_terms(const struct console *console, struct pen *pen,
                        const struct control *control, const struct target *own);
/* "backoff 3.1s #3", "paused 5m30s left": the word, then as much more as fits. */
void draw_row_state(struct console *console, struct pen *pen, const void *item);
