/* What only a database of imported logs needs. */
#pragma once

#include "base/mem.h"
#include "store/db/store.h"

/* The detail of an attempt whose log gave its time only to the minute. */
#define IMPORTS_COARSE_DETAIL "time has no seconds"
#define IMPORTS_COARSE_WARNING                                                                     \
    "The log's times have no seconds, which is too coarse to name a cause: each minute's calls "   \
    "count as one burst."

/* Identifies a log, or a log's first `calls` calls. */
struct fingerprint {
    int64_t calls;
    char digest[65];
};

struct fingerprints {
    ARRAY(struct fingerprint) list;
};

/* Identifies a log by the start of its text, however that is read. */
struct log_opening {
    int64_t size_bytes;
    struct fingerprint fingerprint; /* with the most calls that such a log has given */
};

struct log_openings {
    ARRAY(struct log_opening) list;
};

void imports_read(struct store *store, struct fingerprints *imported,
                  struct log_openings *openings);
/* Records a log as imported. Returns false if the log is already recorded. */
bool imports_add(struct store *store, const struct fingerprint *log,
                 const struct log_opening *opening);
/* Whether any rate limit or fault in the range was logged only to the minute. */
bool imports_are_coarse(struct store *store, int64_t from_ms, int64_t to_ms);
/* Deletes the calls and everything derived from them, before the history is recorded again. */
void imports_clear_history(struct store *store);
