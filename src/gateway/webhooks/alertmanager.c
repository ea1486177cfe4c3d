#include "gateway/webhooks/alertmanager.h"

#include "base/json.h"
#include "base/timestamp.h"

#include <math.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    /* Every part starts with the title, so the name in it is cut to this. */
    MAX_NAME_BYTES = 200,
    MAX_TITLE_BYTES = MAX_NAME_BYTES + 150,
    GROUP_HASH_BYTES = 12,
};

/* A group's alerts, counted. */
struct alert_counts {
    size_t firing, resolved;
    size_t left_out;  /* by max_alerts, and so in an unknown state */
    bool group_fires; /* by the notification's own status, whatever it lists */
};

static bool is_all_resolved(struct alert_counts counts)
{
    return !counts.firing && !counts.left_out && !counts.group_fires;
}

/* Text that grows by fprintf. */
struct draft {
    FILE *stream;
    char *text;
    size_t size;
};

static void draft_open(struct draft *draft)
{
    draft->stream = mem_checked(open_memstream(&draft->text, &draft->size));
}

static char *draft_close(struct draft *draft)
{
    fclose(draft->stream);
    return mem_checked(draft->text);
}

/* Closes a draft of the sender's words, and gives them as one escaped line. */
static char *draft_escape(struct draft *draft)
{
    char *raw = draft_close(draft);
    char *escaped = markup_escape(raw, draft->size, MARKUP_ONE_LINE);
    free(raw);
    return escaped;
}

static void draft_separate(struct draft *draft, const char *separator)
{
    if (ftell(draft->stream))
        fputs(separator, draft->stream);
}

static void draft_string(struct draft *draft, const json_t *string)
{
    fwrite(json_string_value(string), 1, json_string_length(string), draft->stream);
}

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

/* Or has no such field. */
static bool has_strings(const json_t *object, const char *field)
{
    json_t *pairs = json_object_get(object, field), *value;
    const char *key;
    json_object_foreach (pairs, key, value)
        if (!json_is_string(value))
            return false;
    return !pairs || json_is_null(pairs) || json_is_object(pairs);
}

/* NULL if it is sound. */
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

/* Those that `shown` lacks. */
static void add_labels(struct draft *line, json_t *labels, const json_t *shown)
{
    const char *key;
    const json_t *value;
    json_object_foreach (labels, key, value) {
        if (json_equal(value, json_object_get(shown, key)))
            continue;
        draft_separate(line, ", ");
        fprintf(line->stream, "%s=", key);
        draft_string(line, value);
    }
}

/* The usual ones come first, and need no name. */
static void add_annotations(struct draft *line, json_t *annotations, const json_t *shown)
{
    static const char *const usual[] = {"summary", "description", "message"};
    for (size_t wanted = 0; wanted <= COUNT_OF(usual); wanted++) {
        const char *key;
        const json_t *value;
        json_object_foreach (annotations, key, value) {
            size_t rank = 0;
            while (rank < COUNT_OF(usual) && strcmp(key, usual[rank]) != 0)
                rank++;
            if (rank != wanted || !json_string_length(value) ||
                json_equal(value, json_object_get(shown, key)))
                continue;
            draft_separate(line, " — ");
            if (rank == COUNT_OF(usual))
                fprintf(line->stream, "%s: ", key);
            draft_string(line, value);
        }
    }
}

static void add_time(struct draft *line, const json_t *alert)
{
    int64_t at_ms;
    const char *time = text_of(alert, is_resolved(alert) ? "endsAt" : "startsAt");
    if (!strchr(time, 'T') || !timestamp_parse(time, 0, &at_ms, &(struct error){""}))
        return;
    const struct phrase utc = timestamp_utc(at_ms);
    draft_separate(line, " — ");
    fprintf(line->stream, "%s %.10s %.5s UTC", is_resolved(alert) ? "ended" : "since", utc.text,
            strchr(utc.text, 'T') + 1);
}

/* Prints nothing unless it is a web address. */
static void print_link(FILE *stream, const char *before, const char *url, const char *words)
{
    if (!text_after(url, "http://") && !text_after(url, "https://"))
        return;
    fprintf(stream, "%s<", before);
    for (const unsigned char *at = (const unsigned char *)url; *at; at++)
        fprintf(stream, *at <= ' ' || *at > '~' || strchr("<>|`", *at) ? "%%%02X" : "%c", *at);
    fprintf(stream, "|%s>", words);
}

/* Prints nothing if the line is empty. */
static void print_line(FILE *stream, struct draft *line)
{
    char *text = draft_escape(line);
    fprintf(stream, "%s%s", text, *text ? "\n" : "");
    free(text);
}

static void print_common(FILE *stream, const json_t *payload, const char *name)
{
    struct draft line;
    json_t *in_title = json_pack("{s:s}", "alertname", name);
    draft_open(&line);
    add_labels(&line, json_object_get(payload, "commonLabels"), in_title);
    print_line(stream, &line);
    draft_open(&line);
    add_annotations(&line, json_object_get(payload, "commonAnnotations"), NULL);
    print_line(stream, &line);
    json_decref(in_title);
}

static void print_alert(FILE *stream, const json_t *payload, const json_t *alert, bool mark)
{
    struct draft line;
    draft_open(&line);
    add_labels(&line, json_object_get(alert, "labels"), json_object_get(payload, "commonLabels"));
    add_annotations(&line, json_object_get(alert, "annotations"),
                    json_object_get(payload, "commonAnnotations"));
    add_time(&line, alert);
    char *text = draft_escape(&line);
    fprintf(stream, "• %s%s", mark ? "Resolved: " : "", text);
    print_link(stream, " ", text_of(alert, "generatorURL"), "source");
    fputc('\n', stream);
    free(text);
}

/* All that follows the title: firing alerts, then resolved ones. */
static char *write_body(const json_t *payload, const char *name, struct alert_counts counts)
{
    struct draft body;
    draft_open(&body);
    print_common(body.stream, payload, name);
    for (int resolved = 0; resolved <= 1; resolved++) {
        size_t index;
        const json_t *alert;
        json_array_foreach (json_object_get(payload, "alerts"), index, alert)
            if (is_resolved(alert) == resolved)
                print_alert(body.stream, payload, alert, resolved && !is_all_resolved(counts));
    }
    if (counts.left_out)
        fprintf(body.stream, "Alertmanager left out %zu more, because of its max_alerts.\n",
                counts.left_out);
    print_link(body.stream, "", text_of(payload, "externalURL"), "Alertmanager");
    char *text = draft_close(&body);
    if (text[body.size - 1] == '\n')
        text[body.size - 1] = '\0';
    return text;
}

/*
 * The alerts' common name, else the labels that they are grouped by, else the receiver. In a cut
 * notification, only the labels of the grouping are known to hold for every alert.
 */
static char *group_name(const json_t *payload, bool is_cut)
{
    const bool by_grouping = is_cut && json_object_size(json_object_get(payload, "groupLabels"));
    const json_t *shared = json_object_get(payload, by_grouping ? "groupLabels" : "commonLabels");
    struct draft draft;
    draft_open(&draft);
    fputs(text_of(shared, "alertname"), draft.stream);
    if (!ftell(draft.stream))
        add_labels(&draft, json_object_get(payload, "groupLabels"), NULL);
    if (!ftell(draft.stream))
        fputs(*text_of(payload, "receiver") ? text_of(payload, "receiver") : "alerts",
              draft.stream);
    char *name = draft_escape(&draft);
    if (strlen(name) > MAX_NAME_BYTES) {
        size_t size = MAX_NAME_BYTES - strlen("…");
        while (((unsigned char)name[size] & 0xC0) == 0x80)
            size--;
        memcpy(name + size, "…", sizeof "…");
    }
    return name;
}

static const char *title_state(struct alert_counts counts)
{
    if (is_all_resolved(counts))
        return "RESOLVED";
    return counts.firing || counts.group_fires ? "FIRING" : "MAY BE FIRING";
}

static struct phrase title_count(struct alert_counts counts)
{
    const size_t total = counts.firing + counts.resolved + counts.left_out;
    if (counts.left_out)
        return phrase_of("%zu alerts, %zu not shown", total, counts.left_out);
    if (counts.group_fires && !counts.firing)
        return phrase_of("%zu resolved, others not shown", counts.resolved);
    return counts.firing && counts.resolved
               ? phrase_of("%zu firing, %zu resolved", counts.firing, counts.resolved)
               : phrase_of("%zu", total);
}

static void write_parts(const json_t *payload, struct alert_counts counts,
                        struct markup_parts *parts)
{
    char *name = group_name(payload, counts.left_out > 0),
         *body = write_body(payload, name, counts);
    markup_split(body, MARKUP_PART_BYTES - MAX_TITLE_BYTES, parts);
    const struct phrase count = title_count(counts);
    for (size_t i = 0, total = parts->texts.count; i < total; i++) {
        char *untitled = parts->texts.items[i];
        parts->texts.items[i] =
            mem_format("*%s: %s (%s)*%s\n%s", title_state(counts), name, count.text,
                       total > 1 ? phrase_of(" part %zu of %zu", i + 1, total).text : "", untitled);
        free(untitled);
    }
    free(body);
    free(name);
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
    /* Grafana's values are not shown, so their size must not cost the notification. */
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

bool alertmanager_read(const char *body, size_t size, struct alert_notification *notification,
                       struct error *error)
{
    json_t *payload = parse_payload(body, size, error);
    if (!payload)
        return false;
    *notification = (struct alert_notification){.group = group_hash(payload)};
    struct alert_counts counts = {
        .left_out = count_left_out(payload),
        .group_fires = strcasecmp(text_of(payload, "status"), "firing") == 0,
    };
    size_t index;
    const json_t *alerts = json_object_get(payload, "alerts"), *alert;
    json_array_foreach (alerts, index, alert) {
        const char *severity = text_of(json_object_get(alert, "labels"), "severity");
        notification->urgent |=
            strcasecmp(severity, "critical") == 0 || strcasecmp(severity, "page") == 0;
        counts.resolved += is_resolved(alert);
        counts.firing += !is_resolved(alert);
    }
    notification->fires = !is_all_resolved(counts);
    write_parts(payload, counts, &notification->parts);
    json_decref(payload);
    return true;
}
