/* The top of every screen: the mode and time, the totals, the tabs and the controls in force. */
#pragma once

#include "console/state/state.h"

/* Takes its lines from the top of the area. */
void header_draw(struct console *console, struct area *area);
