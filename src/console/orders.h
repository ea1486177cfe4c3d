/* Retrying and dropping one call, once the operator has confirmed it. */
#pragma once

#include "console/state/state.h"

/* Takes an enum order_action, for the shown page's call. */
console_action orders_ask;
