/* All of the demo but its console: the emulator, the gateway, the traffic and their database. */
#pragma once

#include "config/config.h"

#include <limits.h>

/* What the stage sends down its link, once. The path is empty if it could not start. */
struct stage_news {
    char db_path[PATH_MAX];
    struct error error;
};

/* Runs until the other end of the socket `link` is closed, then removes its files. */
void demo_stage_run(struct config *config, int link);
