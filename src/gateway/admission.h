/*
 * The limits on what the gateway takes in. When one space or project has filled a shared limit,
 * the others may go a quarter past it.
 */
#pragma once

#include "config/config.h"

enum resource {
    RESOURCE_WAITING,    /* calls */
    RESOURCE_HELD,       /* callers who wait for an answer */
    RESOURCE_HELD_BYTES, /* their requests */
    RESOURCE_SPACES,     /* in use within an hour, each counted for the first project to call it */
    RESOURCE_COUNT,
};

struct amounts {
    int64_t of[RESOURCE_COUNT];
};

/* Start it as {0}. */
struct admission {
    struct amounts total;
    struct map spaces, projects;
    struct share *largest_space[RESOURCE_COUNT], *largest_project[RESOURCE_COUNT];
    int64_t swept_ms;
};

bool admission_has_room(const struct admission *admission, const struct config *config,
                        int64_t max_connections, const struct place *place, int64_t body_bytes,
                        struct error *error);
/* Whether another space or project than this place's has at least half of the waiting calls. */
bool admission_is_crowded_by_another(const struct admission *admission, const struct place *place);
void admission_count(struct admission *admission, const struct place *place, struct amounts change,
                     int64_t now_ms);
/* Forgets, now and then, the names that have not been used for an hour. */
void admission_sweep(struct admission *admission, int64_t now_ms);
void admission_release(struct admission *admission);
