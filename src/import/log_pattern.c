#include "import/log_pattern.h"

#include <stdlib.h>
#include <string.h>

static const enum log_field group_fields[] = {FIELD_TIME,   FIELD_URL,     FIELD_STATUS,
                                              FIELD_METHOD, FIELD_PROJECT, FIELD_LATENCY};

/* A misspelt "status" would turn every call into one with no reply. */
static bool check_groups(const struct pattern *pattern, struct error *error)
{
    bool has[FIELD_COUNT] = {0};
    const char *name;
    for (size_t group = 0; (name = pattern_group_name(pattern, group)); group++) {
        size_t i = 0;
        while (i < COUNT_OF(group_fields) && strcmp(name, log_field_word(group_fields[i])) != 0)
            i++;
        if (i == COUNT_OF(group_fields))
            return FAIL(
                error, "the group '%s' is not time, url, status, method, project or latency", name);
        has[group_fields[i]] = true;
    }
    const char *missing = !has[FIELD_TIME] ? "time" : !has[FIELD_URL] ? "url" : NULL;
    return !missing ||
           FAIL(error, "it has no group named %s; write one as (?<%s>\\S+)", missing, missing);
}

struct pattern *log_pattern_new(const char *text, struct error *error)
{
    struct pattern *pattern = pattern_new(text, error);
    if (pattern && check_groups(pattern, error))
        return pattern;
    pattern_free(pattern);
    error_set(error, "--pattern: %s", error->message);
    return NULL;
}

/* Undoes JSON's \/ and \u0026, and takes off the quotes and punctuation that follow the URL. */
static void tidy_url(char *url)
{
    char *to = url;
    for (const char *from = url; *from;) {
        const char *after_ampersand = text_after(from, "\\u0026");
        if (after_ampersand) {
            *to++ = '&';
            from = after_ampersand;
        } else if (text_after(from, "\\/")) {
            from++;
        } else {
            *to++ = *from++;
        }
    }
    while (to > url && strchr("\"'`])>},;:.\\", to[-1]))
        to--;
    *to = '\0';
}

static void add_group(void *context, const char *group, const char *text, size_t length)
{
    struct log_entry *entry = context;
    const struct field_name *name = field_names_get(&entry->names, group);
    char *value = mem_copy(text, length);
    if (name->ranks[FIELD_URL])
        tidy_url(value);
    log_entry_add(entry, name, value, strlen(value));
    free(value);
}

enum line_match log_pattern_gather(const struct pattern *pattern, struct log_entry *entry,
                                   const char *line)
{
    struct pattern_search search = pattern_search_begin(pattern);
    if (!pattern_search_groups(&search, line, add_group, entry))
        return search.gave_up ? LINE_TOO_COSTLY : LINE_UNMATCHED;
    if (!log_entry_next(entry, FIELD_STATUS, NULL))
        add_group(entry, log_field_word(FIELD_STATUS), "0", 1);
    return LINE_MATCHED;
}
