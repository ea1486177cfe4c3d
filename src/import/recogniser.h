/* Telling how much of a log has been imported before. */
#pragma once

#include "import/log_call.h"
#include "store/imports.h"

struct log_identity {
    struct fingerprint fingerprint;
    struct log_opening opening;
    int64_t known_calls;     /* the number of leading calls that were imported before */
    bool was_read_otherwise; /* the same text was imported, and more of it than is known */
};

struct recogniser;

struct recogniser *recogniser_new(void);
void recogniser_free(struct recogniser *recogniser);
/* Learns which logs a database holds. Needs a transaction. */
void recogniser_recall(struct recogniser *recogniser, struct store *store);

/* Begins a log, with the start of its text. */
void recogniser_begin(struct recogniser *recogniser, const char *text, size_t size);
/* `used` has the value that each field was taken from, or NULL. */
void recogniser_add(struct recogniser *recogniser, const struct logged_call *call,
                    const struct log_value *const used[FIELD_COUNT]);
/* Later logs are compared with this log's calls too. */
struct log_identity recogniser_end(struct recogniser *recogniser);
