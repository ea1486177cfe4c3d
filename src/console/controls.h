/* Setting and lifting pauses, throttles and merges. */
#pragma once

#include "console/state/state.h"

/* Opens the prompt of a control on the shown page's target. It takes an enum control_action. */
console_action controls_ask;
/* Neither takes an argument. The first acts on the shown page's target. */
console_action controls_resume, controls_pause_all;

/* After a write: shows its effect as soon as the gateway records it. */
void controls_expect_change(struct console *console);
