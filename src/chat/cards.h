/* What Google may silently drop from a message's cards. Both kinds of card are read alike. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

enum {
    /* Google drops the rest of a card. A message of several cards may be no different. */
    MAX_WIDGETS = 100,
};

struct cards_summary {
    size_t widgets;           /* those in columns and carousels too */
    bool has_schemeless_link; /* which is reported to blank the whole message */
};

/* `cards` may be NULL. */
struct cards_summary cards_summarize(json_t *cards);
