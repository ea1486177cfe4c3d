/* An attempt: recording it if need be, sending it, and what its end means for the call. */
#pragma once

#include "core/call.h"

/* Starts every attempt that may go now. */
void attempts_start(struct core *core);
/* For a call in CALL_RECORDING: its attempt is on disk, or could not be put there. */
void attempt_recorded(struct core *core, struct call *call, bool stored);
/* Makes a call in CALL_RECORDING wait again. `why` is a fixed phrase. */
void attempt_cancel(struct core *core, struct call *call, const char *why);
