/* The table of settings. Quotas are settings too, and come from the quota table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum setting_type {
    SETTING_TEXT,
    SETTING_TEXT_BUT_URL, /* where a secret URL might be pasted by mistake */
    SETTING_URL,
    SETTING_ADDRESS,
    SETTING_OPTIONAL_ADDRESS, /* of size 0 if unset */
    SETTING_RANGES,
    SETTING_PATTERN, /* NULL if unset */
    SETTING_DURATION,
    SETTING_DURATION_OR_OFF, /* NEVER for off */
    SETTING_SIZE,
    SETTING_COUNT,
    SETTING_FLAG,
};

/* What is recorded goes into every export. So paths, addresses and anything secret are not. */
enum recording {
    NOT_RECORDED,
    RECORDED,
};

struct setting {
    const char *name;
    enum recording recording;
    enum setting_type type;
    size_t offset; /* in struct config */
    const char *initial;
    const char *min, *max; /* NULL where any value will do */
    const char *help;
};

/* Ends with a NULL name. */
extern const struct setting setting_table[];
