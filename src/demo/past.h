/* Half an hour of history for the demo, made by running the engine on a virtual clock. */
#pragma once

#include "config/config.h"

/* Creates the database. A throttle from that past is still in force when it ends. */
bool demo_record_past(const char *db_path, const struct config *config, struct error *error);
