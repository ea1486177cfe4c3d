/* Retrying, dropping and promoting the marked calls, or those of the selected line. */
#pragma once

#include "console/state/state.h"

/* Takes an enum order_action. */
console_action orders_ask;
/* A drop whose prompt takes a reason. It takes no argument. */
console_action orders_ask_reason;
/* After a mute: asks whether to drop the waiting calls that it would have taken, if there are any.
 */
void orders_offer_drop(struct console *console, const struct control *mute);
