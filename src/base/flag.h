/* Flags and the values given for them, on the command line or at a prompt. */
#pragma once

#include "base/error.h"
#include "base/mem.h"

/* Ends the help of a flag that takes several values, and is what lets the flag be repeated. */
#define REPEATABLE "; repeatable"

/* A table of flags ends with a NULL name. */
struct flag {
    const char *name;
    const char *value; /* what help calls its value; NULL if it takes none */
    const char *help;
    char letter;         /* its short form, or 0 */
    const char *setting; /* the setting that it is short for, or NULL */
};

struct given_flag {
    const struct flag *flag;
    const char *value; /* empty for a flag that takes none */
};

/* In the order given. Free the items. */
typedef ARRAY(struct given_flag) given_flags;

/* Refuses a second, different value for a flag that takes one. `value` is not copied. */
bool flags_give(given_flags *given, const struct flag *flag, const char *value,
                struct error *error);
/* The first value given for the flag, or NULL. */
const char *flags_value(const given_flags *given, const char *name);
/* For a repeatable flag whose values are KEY=VALUE: refuses two values for one key. */
bool flags_check_keys(const given_flags *given, const char *name, struct error *error);
