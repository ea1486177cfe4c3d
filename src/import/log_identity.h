/* Knows a log by its calls, so that it is recognised when saved anew, and when it has grown. */
#pragma once

#include "import/log_entry.h"
#include "store/imports.h"

struct log_identity;

/* `known` must not change while the identity lives. */
struct log_identity *log_identity_new(struct fingerprints *known);
void log_identity_add(struct log_identity *identity, const struct logged_call *call,
                      const struct log_entry *entry);
/* Frees the identity. Gives how many of the first calls are the whole of a known log. */
int64_t log_identity_finish(struct log_identity *identity, struct fingerprint *whole);
