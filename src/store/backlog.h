/* Every call that was waiting or dead at an instant, in a form that is quick to read in bulk. */
#pragma once

#include "call/outcome.h"
#include "store/db/store.h"

/* Calls with equal keys have the same place, method and sender, and are all queued or all not. */
struct origin_key {
    int64_t project_id, space_id, method_id, sender_id, queued;
};

struct brief_call {
    int64_t id, accepted_ms;
    struct origin_key origin;
    bool urgent;
    enum end_reason end_reason; /* END_NONE unless the call is dead */
};

typedef void brief_visitor(void *context, const struct brief_call *call);

struct backlog_part {
    int64_t at_ms;
    int64_t from_ms; /* no waiting call is older */
    int64_t after_id, max_calls;
};

/* Both visit calls in order of id, and return the number visited. */
int64_t backlog_each_waiting(struct store *store, const struct backlog_part *part,
                             brief_visitor *visit, void *context);
int64_t backlog_each_dead(struct store *store, const struct backlog_part *part,
                          brief_visitor *visit, void *context);

/* Returns a queued message's "text" as a new string; NULL if the body has no text or is packed. */
char *backlog_plain_text(struct store *store, int64_t call_id);
