/* The urgent calls that had been delivered by an instant. */
#pragma once

#include "store/history.h"

struct urgent_search {
    int64_t space_id;       /* or 0 for any space */
    int64_t from_ms, at_ms; /* accepted in this range */
    int64_t max_searched;   /* how many of the range's latest calls to search */
};

/* Visits the calls newest first. */
void urgent_each_delivered(struct store *store, struct urgent_search search, call_visitor *visit,
                           void *context);
