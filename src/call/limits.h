/* The figure in force for each quota: Google's, unless settings change it. */
#pragma once

#include "call/place.h"
#include "chat/quota.h"

struct limits;

struct limits *limits_new(void);
void limits_free(struct limits *limits);

/* For "all" this sets the default. */
void limits_set(struct limits *limits, const struct target *target, enum quota quota,
                struct rate rate);
void limits_set_import_mode(struct limits *limits, const struct target *space, bool on);

/* The figure for a quota of this space or project: its own, else the default. */
struct rate limits_get(const struct limits *limits, const struct target *target, enum quota quota);
/* Only a figure that was set for this very target. */
bool limits_get_own(const struct limits *limits, const struct target *target, enum quota quota,
                    struct rate *rate);

/* Of the two write quotas that a new message can count against, keeps the one for this space. */
quota_set limits_charged(const struct limits *limits, const char *space, quota_set quotas);
/* The longest window that the quota has been given, for any target. */
int64_t limits_longest_window_ms(const struct limits *limits, enum quota quota);
