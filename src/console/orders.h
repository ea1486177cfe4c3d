/* Retrying, dropping and promoting the marked calls, or those of the selected line. */
#pragma once

#include "console/state/state.h"

/* Takes an enum order_action. */
console_action orders_ask;
/* A drop whose prompt takes a reason. It takes no argument. */
console_action orders_ask_reason;
