#include "cli/controlling.h"

const struct command command_pause = {
    .name = "pause",
    .operands = "TARGET",
    .summary = "Stop sending to a space, a project or all",
    .min_operands = 1,
    .max_operands = 1,
    .flags = control_flags[CONTROL_PAUSE],
    .run = control_command,
};
