/* A group of alerts as one notification lists it. All texts are the sender's, and not escaped. */
#pragma once

#include "base/mem.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum alert_link {
    LINK_SOURCE,
    LINK_PANEL,
    LINK_DASHBOARD,
    LINK_IMAGE,
    LINK_SILENCE,
    LINK_COUNT,
};

struct alert {
    json_t *labels, *annotations;  /* objects of strings */
    char *value;                   /* that Grafana measured, or NULL */
    const char *links[LINK_COUNT]; /* NULL for none */
    int64_t start_ms, end_ms;      /* 0 if unknown */
    bool resolved;
    bool is_told; /* an earlier notification said that it fires, or has resolved */
};

struct alert_group {
    ARRAY(struct alert) alerts;
    json_t *grouping, *common_labels, *common_annotations; /* objects of strings */
    const char *receiver;
    const char *product, *product_url; /* "Alertmanager" or "Grafana" */
    size_t left_out;                   /* by max_alerts, and so in an unknown state */
    size_t vanished;                   /* alerts that were firing, and are not listed any more */
    bool claims_to_fire;               /* by the notification's own status, whatever it lists */
};

size_t alert_group_count_firing(const struct alert_group *group);
/* Whether the notification lists every alert of the group. */
bool alert_group_is_whole(const struct alert_group *group);
/* False only if every alert of the group is known to have resolved. */
bool alert_group_may_fire(const struct alert_group *group);
