/* What a waiting or dead call says. It is read from the outbox, on request, and never stored. */
#pragma once

#include "store/db/store.h"

#include <stddef.h>

/*
 * The message's text or its cards' titles, as a new string that is not yet inert. Empty if the
 * call has left the outbox or is no message. Needs a transaction.
 */
char *call_text_read(struct store *store, int64_t call_id);
/* The start of a text on one line, as a new string of at most `max_bytes` and an ellipsis. */
char *call_text_line(const char *text, size_t max_bytes);
/* A new string with '#' for each run of digits: the repeats of one alert then compare equal. */
char *call_text_likeness(const char *text);
