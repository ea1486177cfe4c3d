/* Which Chat call an entry tells of: its URL or space, its method and its project. */
#pragma once

#include "import/log_entry.h"
#include "store/staging.h"

enum request_reading {
    REQUEST_CHAT,
    REQUEST_NONE,
    REQUEST_OTHER,   /* it names a request, to something else */
    REQUEST_INVALID, /* it has a Chat path that Google would not take */
};

/* The ids made for one log's spaces and projects, so that no two names share one. Start as {0}. */
struct made_ids {
    struct map names[TARGET_KIND_COUNT]; /* by id */
    struct error note;                   /* of the first space that had no id; else empty */
};

/* Sets the call's facts and thread, and marks in `used` each field that was read. */
enum request_reading log_request_read(const struct log_entry *entry, struct made_ids *ids,
                                      struct logged_call *call,
                                      const struct log_value *used[FIELD_COUNT]);
void made_ids_release(struct made_ids *ids);

/* An HTTP method's own spelling, whatever the case of the word; else NULL. */
const char *log_http_verb(const char *word, size_t length);
