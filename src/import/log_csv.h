/* A table with a header, separated by commas, semicolons, tabs or bars. */
#pragma once

#include "import/log_entry.h"
#include "import/log_source.h"

/* Whether the source's next line is the header of a table of calls. */
bool log_csv_starts(struct log_source *source, struct log_entry *entry);

/* Reads from that header to the end, calling `take` as each row fills the entry, until it fails. */
bool log_csv_read(struct log_source *source, struct log_entry *entry, bool (*take)(void *context),
                  void *context, struct error *error);
