/* What the gateway does by the clock: sampling, expiry, and obeying what operators have written. */
#pragma once

#include "gateway/state.h"

/* Sets the gateway's timers, and obeys what was written while no gateway ran. */
void ticks_start(struct gateway *gateway);
/* Records every lane's status and the tallies, as of `at_ms`. */
void ticks_sample(struct gateway *gateway, int64_t at_ms);
/* Obeys the controls, if they have changed. */
void ticks_obey_controls(struct gateway *gateway);
/* Takes the next slice of the orders and of the expiry, if a slice is due. */
void ticks_work_on_queue(struct gateway *gateway);
