/*
 * A call is late once it has waited for gateway.late_after. Time dead does not count, and nor does
 * time paused, unless the call is urgent: a forgotten pause must not hide a page.
 */
#pragma once

#include "model/model.h"
#include "store/controls.h"
#include "store/failures.h"

/* Replaces `pauses` with those in force at any time in the range, by their start. */
void lateness_read_pauses(struct store *store, int64_t from_ms, int64_t to_ms,
                          struct controls *pauses);
/* When an ordinary call that waits from `from_ms` on becomes late. NEVER or later under an endless
 * pause. */
int64_t lateness_begins_ms(const struct controls *pauses, const struct place *place,
                           const char *sender, int64_t from_ms, int64_t late_after_ms);

typedef void late_visitor(void *context, const struct call_wait *wait, int64_t late_ms);

/* Visits, in no order, each wait that was late at some time in the range. Needs a transaction. */
void lateness_scan(struct model *model, int64_t from_ms, int64_t to_ms, late_visitor *visit,
                   void *context);
