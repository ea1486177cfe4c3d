/* The settings in force, as the record keeps them. Both functions need a transaction. */
#pragma once

#include "config/config.h"
#include "store/db/store.h"

/* Applies to `config` the settings that were in force at `at_ms`. */
void settings_load(struct store *store, int64_t at_ms, struct config *config);
/* Saves the settings that are marked as recorded, unless the same values are in force. */
void settings_save(struct store *store, int64_t at_ms, const struct config *config);
