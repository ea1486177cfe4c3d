/* Whether the running gateway's notices get through. */
#pragma once

#include "model/wording.h"
#include "store/destinations.h"

/* No failure shows unless the snapshot is of a running gateway's present. Needs a transaction. */
struct destination_states notice_failures_read(struct store *store,
                                               const struct snapshot *snapshot);
/* "notices to notify.url_file fail: HTTP 404"; empty if they do not. */
struct sentence notice_failure_story(const struct destination_states *states,
                                     enum destination destination);
