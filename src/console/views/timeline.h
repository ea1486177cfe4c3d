/* In replay: the traffic around the instant shown, with 429s, gaps and operators' actions. */
#pragma once

#include "console/state/state.h"

/* Takes its lines from the bottom of the area. */
void timeline_draw(struct console *console, struct area *area);
