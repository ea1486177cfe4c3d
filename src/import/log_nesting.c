#include "import/log_nesting.h"

#include <string.h>

/* Two for each object that holds both values, and one more if they stand side by side. */
static int nearness(const struct log_value *value, const struct log_value *url)
{
    if (value->name->is_place)
        return 0;
    const char *rest = value->name->text, *url_rest = url->name->text;
    int shared = 0;
    for (size_t length = strcspn(rest, ".");
         rest[length] && strncmp(rest, url_rest, length + 1) == 0; length = strcspn(rest, ".")) {
        rest += length + 1;
        url_rest += length + 1;
        shared++;
    }
    return 2 * shared + (!strchr(rest, '.') && !strchr(url_rest, '.'));
}

/* What --field names is the operator's choice, and so is no candidate. */
static bool is_candidate(const struct log_value *value, enum log_field field,
                         const struct log_value *url)
{
    const uint8_t *ranks = value->name->ranks;
    return value->layer == url->layer && ranks[field] && ranks[field] < RANK_GIVEN &&
           (field != FIELD_STATUS || log_status_of(value->text) > 0) &&
           (field != FIELD_LATENCY || !ranks[FIELD_TIME]);
}

static const struct log_value *best_url(const struct log_entry *entry, bool of_chat)
{
    VALUE_EACH (url, entry, FIELD_URL)
        if (log_mentions_chat(url->text) == of_chat)
            return url;
    return NULL;
}

/*
 * Forgets the field's values, but for those nearest to the Chat URL. With `other_url`, forgets also
 * those that are as near to that URL. Returns whether any value was forgotten.
 */
static bool keep_nearest(struct log_entry *entry, enum log_field field, const struct log_value *url,
                         const struct log_value *other_url)
{
    int best = 0;
    for (size_t i = 0; i < entry->count; i++)
        if (is_candidate(&entry->values[i], field, url) && nearness(&entry->values[i], url) > best)
            best = nearness(&entry->values[i], url);
    bool any = false;
    for (struct log_value *value = entry->values; value < entry->values + entry->count; value++) {
        if (is_candidate(value, field, url) &&
            (nearness(value, url) < best ||
             (other_url && nearness(value, other_url) >= nearness(value, url)))) {
            log_value_forget(value);
            any = true;
        }
    }
    return any;
}

void log_nesting_keep_chat_request(struct log_entry *entry)
{
    const struct log_value *url = best_url(entry, true);
    if (!url || url->name->is_place || !keep_nearest(entry, FIELD_STATUS, url, NULL))
        return;
    /* With no second URL, an outer method or latency may well be the Chat call's own. */
    const struct log_value *other_url = best_url(entry, false);
    if (other_url && nearness(other_url, url) == nearness(url, url))
        other_url = NULL;
    keep_nearest(entry, FIELD_METHOD, url, other_url);
    keep_nearest(entry, FIELD_LATENCY, url, other_url);
    keep_nearest(entry, FIELD_URL, url, NULL);
}
