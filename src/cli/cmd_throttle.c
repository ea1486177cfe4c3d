#include "cli/controlling.h"

const struct command command_throttle = {
    .name = "throttle",
    .operands = "TARGET RATE",
    .summary = "Slow a space, a project or all to a rate, such as 10/min or 50%",
    .min_operands = 2,
    .max_operands = 2,
    .flags = control_flags[CONTROL_THROTTLE],
    .run = control_command,
};
