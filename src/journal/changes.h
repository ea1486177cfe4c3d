/* How each of the core's changes is written, inside the caller's transaction. */
#pragma once

#include "base/seal.h"
#include "core/change.h"
#include "store/recorder.h"

struct change_writer {
    struct store *store;
    struct recorder *recorder;
    const struct seal_key *key;
    int64_t discarded; /* dead calls that were dropped; whoever reads the count resets it */
};

/* Writes to the history and the outbox. Gives the bytes of requests that were written or erased. */
int64_t change_write(struct change_writer *writer, const struct change *change);
/* For a simulation, which has no outbox. */
void change_write_history(struct recorder *recorder, const struct change *change);
