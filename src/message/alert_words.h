/* The words for one alert, or for what several alerts share. Every result is a new, escaped string.
 */
#pragma once

#include "base/text.h"
#include "message/alert_group.h"

/* What is still to be said of an alert. Any member may be empty. */
struct alert_facts {
    json_t *labels, *annotations;
    const char *value;
    const char *links[LINK_COUNT];
    struct phrase time;
    bool resolved;
};

enum {
    /* Leaves room in a message for the title and the closing notes. */
    MAX_LINK_BYTES = 3300,
};

/* "since 2026-03-01 14:05 CET" or "fired for 12m until ...". Empty if the alert has no times. */
struct phrase alert_time(const struct alert *alert);
/* "job=node, team=db" */
char *alert_labels_text(json_t *labels);
/* All but the links. `separator` stands between the labels, the annotations and the rest. */
char *alert_facts_text(const struct alert_facts *facts, const char *separator);
const char *alert_link_name(enum alert_link link);
/* A link in Chat's syntax; a word in its place if it is too long; empty if it is no web address. */
char *alert_link_text(const char *url, const char *name);
/*
 * Rewrites "db1 is down" as "{instance} is down" where the facts have the label instance=db1, so
 * that many alerts come to share the annotation. Commands and links are left as they are.
 */
void alert_name_labels_in_annotations(struct alert_facts *facts);
