/* Reads the webhook payload of Alertmanager, and of Grafana. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "call/alert_state.h"
#include "message/alert_group.h"

struct alert_notification {
    struct alert_group group; /* has at least one alert */
    struct alert_mark *marks; /* one for each of those alerts */
    struct phrase key;        /* a hash of the group's key, which can serve as a thread's key */
    bool urgent;              /* by the labels of an alert, firing or resolved */
    bool urgent_fires;
    json_t *payload; /* owns the group's texts */
};

/* On success, release the notification. */
bool alertmanager_read(const char *body, size_t size, struct alert_notification *notification,
                       struct error *error);
void alertmanager_release(struct alert_notification *notification);
