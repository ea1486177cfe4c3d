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

/* Gives how many 401s, 403s and 404s in a row this reply makes. 0 if it is none of them. */
int64_t revocations_note(struct revocations *revocations, const struct request *sent,
                         const struct reply *reply);
void revocations_release(struct revocations *revocations);
