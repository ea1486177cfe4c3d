/* Commits the journal on a thread of its own, and keeps watch on the database's disk. */
#pragma once

#include "gateway/state.h"

struct storage_listener {
    /* A commit was slow or has failed, and the core is about to get the result. */
    void (*before_late_result)(struct gateway *gateway);
    void (*after_commit)(struct gateway *gateway);
};

/* Sets `gateway->commit`. */
struct storage *storage_new(struct gateway *gateway, struct storage_listener listener,
                            struct error *error);
/* Waits for a commit that is under way. */
void storage_free(struct storage *storage);

/* At each tick: notices a stalled commit, and turns the waiting callers away. */
void storage_watch(struct storage *storage);
/* Whether a queued call of that size can be taken. With a NULL place, whether any can. */
bool storage_has_room(struct storage *storage, const struct place *place, int64_t size_bytes,
                      struct error *error);
/* As storage_has_room, but a full disk works again only once it has room to spare. */
bool storage_works(struct storage *storage, struct error *error);
/* The reserve that the next heartbeat is to ask for. */
int64_t storage_reserve_bytes(const struct storage *storage);
/* Asks that a heartbeat be synced soon, since only a sync can show that the disk has stalled. */
void storage_want_probe(struct storage *storage);
bool storage_take_probe(struct storage *storage);

/* The first failure that no retry can mend, or NULL. */
const char *storage_fault(const struct storage *storage);
/* A commit has been under way for seconds. */
bool storage_is_stalled(const struct storage *storage);
/* The disk has stalled, and callers have had time to get their 503s. */
bool storage_is_lost(const struct storage *storage);
/* No commit is under way or due. */
bool storage_is_idle(const struct storage *storage);
