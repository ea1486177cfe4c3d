/* The one table of keys. It drives what they do, the footer and the help. */
#pragma once

#include "console/state/state.h"

struct binding {
    const char *section; /* of the help */
    const char *label;   /* the keys, as people write them */
    const char *hint;    /* its word in the footer, or NULL */
    const char *help;
    console_action *act;
    /* Each key gives the action the argument that has the same index. */
    int keys[TAB_COUNT];
    int64_t arguments[TAB_COUNT];
    unsigned context; /* all of these must hold */
    bool writes;      /* so it is off in replay and when read-only */
};

/* Ends with a NULL label. */
extern const struct binding bindings[];

/* In the order of the help. Ends with NULL. */
extern const char *const key_sections[];

/* NULL if the key means nothing now. */
const struct binding *keys_find(const struct console *console, int64_t key);
bool keys_is_usable(const struct console *console, const struct binding *binding);
console_action keys_press;
