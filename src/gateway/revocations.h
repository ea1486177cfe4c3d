/* Notices when Google keeps rejecting one credential's new messages to a space. */
#pragma once

#include "base/map.h"
#include "chat/reply.h"
#include "chat/request.h"

enum {
    REVOKED_AFTER_REJECTIONS = 3,
};

/* Start it as {0}. */
struct revocations {
    struct map runs;
};

/*
 * Notes the reply to a request that carried that many calls. Gives how many calls in a row have now
 * been rejected for their credential, or 0 if this reply is no such rejection.
 */
int64_t revocations_note(struct revocations *revocations, const struct request *sent,
                         const struct reply *reply, int64_t calls);
/* Whether the credential and space of a new message look revoked. */
bool revocations_cover(const struct revocations *revocations, const struct request *request);
void revocations_release(struct revocations *revocations);
