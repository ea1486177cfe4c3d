/* How many calls wait, and in how many spaces and projects: what the limits on intake need. */
#pragma once

#include "config/config.h"

/* Start it as {0}. */
struct admission {
    int64_t waiting;
    struct map spaces, projects;
    int64_t swept_ms;
};

bool admission_has_room(const struct admission *admission, const struct config *config,
                        const struct place *place, struct error *error);
/* `change` is 1 for a call that begins to wait, and -1 for one that stops. */
void admission_count(struct admission *admission, const struct place *place, int64_t change,
                     int64_t now_ms);
/* Forgets, now and then, the names that have not been used for an hour. */
void admission_sweep(struct admission *admission, int64_t now_ms);
void admission_release(struct admission *admission);
