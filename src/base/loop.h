/* The event loop that a gateway runs on. */
#pragma once

#include "base/error.h"

#include <event2/event.h>
#include <stdint.h>

/* Also readies the process: it ignores SIGPIPE and SIGXFSZ, and takes all the descriptors it may.
 */
struct event_base *loop_new(struct error *error);
/* How many descriptors the process may have open. */
int64_t loop_descriptors(void);

/* Arms the event's timer. A wait of NEVER arms it with none. */
void loop_wait(struct event *event, int64_t wait_us);
