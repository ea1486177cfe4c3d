/* What one incident comes to: its figures and its summary, added up from its failures. */
#pragma once

#include "model/model.h"
#include "store/failures.h"

/* What an incident did to one space or project, or in all. A call counts once in each figure. */
struct impact {
    struct target target;
    int64_t subject_id;
    int64_t http_429;
    int64_t faults; /* attempts that failed in any other way */
    int64_t dead, failed, late;
    int64_t waited; /* for a gateway that was down */
};

struct impacts {
    ARRAY(struct impact) list; /* the worst hit first */
};

struct ending_count {
    struct ending ending;
    int64_t count;
};

struct incident {
    struct phrase id; /* the second of its start in UTC: "20260301-140500" */
    int64_t start_ms, end_ms;
    int64_t waited_from_ms; /* when its first late call came, if that was before the start */
    bool ongoing;           /* it has not recovered, as far as can be told */
    enum cause cause;
    struct impact total;
    struct impacts spaces, projects;
    ARRAY(struct ending_count) endings; /* in the order of their first coming */
    int64_t down_ms;                    /* how long no gateway ran */
    int64_t max_wait_ms;                /* of its late calls */
    int64_t peak_per_min;               /* failures in its worst minute */
    int64_t peak_ms;                    /* when that minute began */
    char summary[320];                  /* not yet made inert */
};

struct incident_account;

/* `first` is not yet counted. All of these need a transaction. */
struct incident_account *incident_account_new(struct model *model, const struct failure *first);
/* Failures come oldest first. */
void incident_account_add(struct incident_account *account, const struct failure *failure);
/* Frees the account. With CAUSE_NONE the failures decide the cause. The incident has no id yet. */
struct incident incident_account_close(struct incident_account *account, enum cause cause);
void incident_release(struct incident *incident);

bool cause_is_rate_limit(enum cause cause);
int64_t impact_size(const struct impact *impact);
