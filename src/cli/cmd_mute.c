#include "cli/controlling.h"

const struct command command_mute = {
    .name = "mute",
    .operands = "TARGET",
    .summary = "Count and discard new queued messages, for an hour unless told otherwise",
    .min_operands = 1,
    .max_operands = 1,
    .flags = control_flags[CONTROL_MUTE],
    .run = control_command,
};
