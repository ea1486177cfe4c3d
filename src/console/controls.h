/* Setting and lifting controls. */
#pragma once

#include "console/state/state.h"

/* Opens the prompt of a control on the shown page's target or sender. It takes an enum
 * control_action. */
console_action controls_ask;
/* Neither takes an argument. The first acts on the shown page's target or sender. */
console_action controls_resume, controls_pause_all;
