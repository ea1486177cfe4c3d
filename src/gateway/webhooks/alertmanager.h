/* Alertmanager's webhook payload, as the text of Chat messages. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "message/markup.h"

struct alert_notification {
    struct markup_parts parts; /* at least one, each within MARKUP_PART_BYTES */
    struct phrase group;       /* a hash of its group's key, which can serve as a thread's key */
    bool urgent, fires;
};

/* On success, release the notification's parts. */
bool alertmanager_read(const char *body, size_t size, struct alert_notification *notification,
                       struct error *error);
