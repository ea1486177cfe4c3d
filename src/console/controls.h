/* Setting and lifting pauses, throttles and merges. */
#pragma once

#include "console/state/state.h"

/* These act on the shown page's target, but for the last. None takes an argument. */
console_action controls_pause, controls_throttle, controls_merge, controls_resume,
    controls_pause_all;

/* After a write: shows its effect as soon as the gateway records it. */
void controls_expect_change(struct console *console);
