#include "cli/controlling.h"

const struct command command_merge = {
    .name = "merge",
    .operands = "TARGET",
    .summary = "Send the waiting messages of a space, a project or all together",
    .min_operands = 1,
    .max_operands = 1,
    .flags = control_flags[CONTROL_MERGE],
    .run = control_command,
};
