/* The mutes that are in force or planned, with their patterns compiled. */
#pragma once

#include "chat/message.h"
#include "store/controls.h"

struct mute;

/* Start it as {0}. */
struct mutes {
    ARRAY(struct mute) list;
};

/* Replaces the mutes with those among `controls` that have not ended. */
void mutes_set(struct mutes *mutes, const struct controls *controls, int64_t now_ms);
void mutes_release(struct mutes *mutes);

/* What a sender posts at once. A message that could not be parsed is NULL. */
struct mute_candidate {
    const struct place *place;
    const char *sender;
    struct message *const *messages;
    size_t count;
};

/* Whether a mute takes the messages. A pattern that reaches its limit takes nothing. */
bool mutes_take(const struct mutes *mutes, const struct mute_candidate *candidate, int64_t now_ms);
