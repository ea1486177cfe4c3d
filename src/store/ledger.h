/* The recorder's tallies, kept in memory and written as they change. */
#pragma once

#include "call/facts.h"
#include "store/tally.h"

struct ledger;

/* The subjects of one place: all, the project and the space, if any. */
struct accounts {
    struct tally *tallies[TARGET_KIND_COUNT];
    size_t count;
    int64_t project_id, space_id;
};

struct ledger *ledger_new(struct store *store);
void ledger_free(struct ledger *ledger);

/* Returns the place's tallies for the caller to change, and marks them changed at `at_ms`. */
struct accounts ledger_open(struct ledger *ledger, const struct place *place, int64_t at_ms);
/* Adds one lane to the survey that the next sample will use. */
void ledger_survey(struct ledger *ledger, const struct place *place,
                   const struct lane_status *lane_status, int64_t at_ms);
/* Writes a sample of each subject that changed since the previous sample. */
void ledger_sample(struct ledger *ledger, int64_t at_ms);
/* Brings the subjects table up to date. */
void ledger_flush(struct ledger *ledger);
