#include "gateway/webhooks/alertmanager.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/timestamp.h"

#include <math.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    GROUP_HASH_BYTES = 12,
};

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool is_resolved(const json_t *alert)
{
    return strcmp(text_of(alert, "status"), "resolved") == 0;
}

static bool has_status(const json_t *object)
{
    return is_resolved(object) || strcmp(text_of(object, "status"), "firing") == 0;
}

/* Whether the field is an object of strings, or is absent. */
static bool has_strings(const json_t *object, const char *field)
{
    json_t *pairs = json_object_get(object, field), *value;
    const char *key;
    json_object_foreach (pairs, key, value)
        if (!json_is_string(value))
            return false;
    return !pairs || json_is_null(pairs) || json_is_object(pairs);
}

/* NULL if the payload is sound. */
static const char *find_flaw(const json_t *payload)
{
    const json_t *alerts = json_object_get(payload, "alerts"), *alert;
    if (!json_is_object(payload))
        return "it is not a JSON object";
    if (!json_array_size(alerts))
        return "it has no alerts";
    if (!has_strings(payload, "groupLabels") || !has_strings(payload, "commonLabels") ||
        !has_strings(payload, "commonAnnotations"))
        return "a label or annotation is not a string";
    size_t index;
    json_array_foreach (alerts, index, alert) {
        if (!has_status(alert))
            return "an alert is neither firing nor resolved";
        if (!has_strings(alert, "labels") || !has_strings(alert, "annotations"))
            return "a label or annotation is not a string";
    }
    return NULL;
}

/* Without a groupKey, the receiver and the labels of the grouping tell groups apart. */
static json_t *group_key(const json_t *payload)
{
    json_t *key = json_object_get(payload, "groupKey");
    if (json_string_length(key))
        return json_incref(key);
    json_t *identity = json_is_number(key) ? json_pack("[O]", key)
                                           : json_pack("[sO?]", text_of(payload, "receiver"),
                                                       json_object_get(payload, "groupLabels"));
    char *text = mem_checked(json_dumps(identity, JSON_COMPACT | JSON_SORT_KEYS));
    key = mem_checked(json_string(text));
    free(text);
    json_decref(identity);
    return key;
}

static struct phrase group_hash(const json_t *payload)
{
    json_t *key = group_key(payload);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)json_string_value(key), json_string_length(key), digest);
    json_decref(key);
    struct phrase hash = {"alertmanager-"};
    for (size_t i = 0; i < GROUP_HASH_BYTES; i++)
        stpcpy(strchr(hash.text, '\0'), phrase_of("%02x", digest[i]).text);
    return hash;
}

static size_t count_left_out(const json_t *payload)
{
    const json_t *given = json_object_get(payload, "truncatedAlerts");
    const double count =
        json_is_string(given) ? strtod(json_string_value(given), NULL) : json_number_value(given);
    return count > 0 ? (size_t)fmin(ceil(count), INT32_MAX) : 0;
}

/* NULL, with the cause, unless the body is a sound payload. */
static json_t *parse_payload(const char *body, size_t size, struct error *error)
{
    if (json_is_too_large(body, size)) {
        error_set(error, "the body has too many JSON values; set max_alerts in Alertmanager, or "
                         "group by more labels");
        return NULL;
    }
    json_error_t fault;
    json_t *payload = json_parse_any_numbers(body, size, JSON_ALLOW_NUL, &fault);
    const char *flaw = find_flaw(payload);
    if (!flaw)
        return payload;
    /* jansson's own words would quote the body, which may hold a secret. */
    error_set(error, "the body is not Alertmanager's webhook payload: %s%s", flaw,
              payload ? "" : phrase_of(" (reading stopped at byte %d)", fault.position).text);
    json_decref(payload);
    return NULL;
}

/* Grafana's own names, such as __orgId__, mean nothing to a reader. */
static bool is_internal(const char *name)
{
    const size_t size = strlen(name);
    return size > 4 && text_after(name, "__") && strcmp(name + size - 2, "__") == 0;
}

/* The field's labels or annotations, without internal names. The owner keeps the object. */
static json_t *visible_pairs(json_t *owner, const char *field)
{
    if (!json_is_object(json_object_get(owner, field)))
        json_object_set_new(owner, field, json_object());
    json_t *pairs = json_object_get(owner, field), *value;
    const char *key;
    void *next;
    json_object_foreach_safe(pairs, next, key, value)
    {
        if (is_internal(key))
            json_object_del(pairs, key);
    }
    return pairs;
}

/* 0 for none, which Go writes as the year 1. */
static int64_t read_time(const json_t *alert, const char *field)
{
    int64_t at_ms;
    const char *text = text_of(alert, field);
    return strchr(text, 'T') && timestamp_parse(text, 0, &at_ms, &(struct error){""}) && at_ms > 0
               ? at_ms
               : 0;
}

/* "B=97.3, C=1" from Grafana's `values`, else its `valueString`, else NULL. */
static char *read_value(const json_t *alert)
{
    char *text;
    size_t size;
    FILE *stream = mem_checked(open_memstream(&text, &size));
    const char *key;
    const json_t *value;
    json_object_foreach (json_object_get(alert, "values"), key, value) {
        const double number = json_number_value(value);
        if (json_is_number(value))
            fprintf(stream, "%s%s=%.*g", ftell(stream) ? ", " : "", key,
                    fabs(number) < 1e5 ? 6 : 15, number);
    }
    if (!ftell(stream))
        fputs(text_of(alert, "valueString"), stream);
    fclose(stream);
    if (size)
        return text;
    free(text);
    return NULL;
}

static struct alert read_alert(json_t *given)
{
    static const char *const link_fields[LINK_COUNT] = {
        [LINK_SOURCE] = "generatorURL",    [LINK_PANEL] = "panelURL",
        [LINK_DASHBOARD] = "dashboardURL", [LINK_IMAGE] = "imageURL",
        [LINK_SILENCE] = "silenceURL",
    };
    struct alert alert = {
        .labels = visible_pairs(given, "labels"),
        .annotations = visible_pairs(given, "annotations"),
        .value = read_value(given),
        .start_ms = read_time(given, "startsAt"),
        .end_ms = read_time(given, "endsAt"),
        .resolved = is_resolved(given),
    };
    for (size_t link = 0; link < LINK_COUNT; link++) {
        const char *url = text_of(given, link_fields[link]);
        alert.links[link] = text_after(url, "http://") || text_after(url, "https://") ? url : NULL;
    }
    return alert;
}

static bool is_urgent(json_t *pairs)
{
    static const char *const labels[] = {"severity", "priority"};
    static const char *const levels[] = {"critical", "page", "emergency", "disaster",
                                         "fatal",    "p1",   "sev1"};
    const char *key;
    const json_t *value;
    json_object_foreach (pairs, key, value)
        for (size_t label = 0; label < COUNT_OF(labels); label++)
            for (size_t i = 0; strcasecmp(key, labels[label]) == 0 && i < COUNT_OF(levels); i++)
                if (strcasecmp(json_string_value(value), levels[i]) == 0)
                    return true;
    return false;
}

/* Takes the array. */
static uint64_t hash_json(json_t *array)
{
    char *text = mem_checked(json_dumps(mem_checked(array), JSON_COMPACT | JSON_SORT_KEYS));
    const uint64_t hash = (uint64_t)hash_text(text);
    free(text);
    json_decref(array);
    return hash;
}

/* Which alert this is, by all its labels. Call it before the internal ones are hidden. */
static uint64_t identify(const json_t *given)
{
    return hash_json(
        json_pack("[O?s]", json_object_get(given, "labels"), text_of(given, "fingerprint")));
}

/* Annotations change as an alert fires, so they count only where no start tells firings apart. */
static struct alert_mark mark_of(uint64_t identity, const struct alert *alert)
{
    const uint64_t firing =
        hash_json(json_pack("[IIO?]", (json_int_t)identity, (json_int_t)alert->start_ms,
                            alert->start_ms ? NULL : alert->annotations));
    return (struct alert_mark){identity, firing << 1 | (alert->resolved ? MARK_RESOLVED : 0)};
}

bool alertmanager_read(const char *body, size_t size, struct alert_notification *notification,
                       struct error *error)
{
    json_t *payload = parse_payload(body, size, error);
    if (!payload)
        return false;
    json_t *alerts = json_object_get(payload, "alerts"), *given;
    *notification = (struct alert_notification){
        .marks = mem_zeroed(json_array_size(alerts) * sizeof(struct alert_mark)),
        .key = group_hash(payload),
        .payload = payload,
    };
    notification->group = (struct alert_group){
        .grouping = visible_pairs(payload, "groupLabels"),
        .common_labels = visible_pairs(payload, "commonLabels"),
        .common_annotations = visible_pairs(payload, "commonAnnotations"),
        .receiver = text_of(payload, "receiver"),
        .product = json_object_get(payload, "orgId") ? "Grafana" : "Alertmanager",
        .product_url = text_of(payload, "externalURL"),
        .left_out = count_left_out(payload),
        .claims_to_fire = strcasecmp(text_of(payload, "status"), "firing") == 0,
    };
    size_t index;
    json_array_foreach (alerts, index, given) {
        const uint64_t identity = identify(given);
        const struct alert alert = read_alert(given);
        *ARRAY_PUSH(&notification->group.alerts) = alert;
        notification->marks[index] = mark_of(identity, &alert);
        const bool urgent = is_urgent(alert.labels);
        notification->urgent |= urgent;
        notification->urgent_fires |= urgent && !alert.resolved;
    }
    /* The labels of the grouping also hold for the alerts that max_alerts left out. */
    notification->urgent_fires |=
        notification->group.claims_to_fire && is_urgent(notification->group.grouping);
    return true;
}

void alertmanager_release(struct alert_notification *notification)
{
    for (size_t i = 0; i < notification->group.alerts.count; i++)
        free(notification->group.alerts.items[i].value);
    free(notification->group.alerts.items);
    free(notification->marks);
    json_decref(notification->payload);
}
