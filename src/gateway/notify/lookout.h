/* Finds the gateway's troubles, puts them into words, and hands the notices that are due on. */
#pragma once

#include "core/core.h"
#include "gateway/notify/destinations.h"

struct lookout;

/* What the lookout may ask of the gateway. */
struct lookout_host {
    struct core *core;
    struct destinations *destinations;
    struct config *const *config; /* points to the settings in force */
    /* The database, or NULL while a read could hang. */
    struct store *(*reader)(void *context);
    void *context;
};

/* The reply to a new message. */
struct credential_reply {
    const struct place *place;
    const char *webhook; /* the name of a named webhook, or empty */
    const char *sender;
    int32_t status;
    int64_t rejected_in_a_row;
    bool has_bearer;
    bool is_news; /* this reply is the first to make the credential look revoked */
};

struct lookout *lookout_new(const struct lookout_host *host);
void lookout_free(struct lookout *lookout);
/*
 * Takes up the dead calls and revocations that an earlier gateway told of, and tells again of the
 * deaths from `untold_from_ms` on. Needs a transaction.
 */
void lookout_resume(struct lookout *lookout, struct store *store, int64_t untold_from_ms);

/* Nothing is noted while no destination is set, and nothing about a notice's own call. */
void lookout_note_change(struct lookout *lookout, const struct change *change);
void lookout_note_revoked(struct lookout *lookout, const struct credential_reply *reply);
void lookout_note_delivered(struct lookout *lookout, const struct credential_reply *reply);
void lookout_note_late(struct lookout *lookout, const struct target *target,
                       const struct hold *hold, int64_t waiting);
void lookout_note_not_late(struct lookout *lookout, const struct target *target);
/* `quiet_ms` is what remains of a minute since the last gateway told of a crash. */
void lookout_note_crash(struct lookout *lookout, int64_t down_ms, int64_t quiet_ms);

struct storage_state {
    const char *failure; /* NULL if the disk and the database work */
    bool is_current;     /* the record shows all that happened a moment ago */
};

/* At each tick. The gateway's last survey tells all news without waiting. */
void lookout_survey(struct lookout *lookout, struct storage_state storage, bool is_last);
