/* Turning logs into a record: each line is one call with one attempt. */
#pragma once

#include "config/config.h"
#include "import/log.h"
#include "import/recogniser.h"

struct imported_log {
    const char *path;
    struct log_summary summary;
    struct log_identity identity;
};

struct import;

/* `options` must outlast the import. `progress` gets the task and its share done, from 0 to 1. */
struct import *import_new(const struct log_options *options,
                          void (*progress)(const char *task, double share), struct error *error);
void import_free(struct import *import);

/* Learns which logs a database holds already. */
bool import_recall(struct import *import, struct store *store, struct error *error);
/* Stages a log's calls. `log` has its path set, and must outlast the import. */
bool import_read(struct import *import, struct imported_log *log, struct error *error);
/* Adds all that was read to the store, or nothing. `config` gives the quotas that applied. */
bool import_record(struct import *import, struct store *store, const struct config *config,
                   struct error *error);
