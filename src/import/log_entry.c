#include "import/log_entry.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    URL_SIZE = 2048, /* what is cut off is the end of a query */
    VERB_SIZE = 16,
};

/* Each name has a space on either side. */
static const char *const field_names[FIELD_COUNT] = {
    [FIELD_TIME] = (" time timestamp ts datetime timeutc timestamputc timelocal timeiso8601 timems"
                    " timestampms epoch epochms msec "),
    [FIELD_DATE] = " date day ",
    [FIELD_STATUS] = " status statuscode httpstatus httpcode responsecode responsestatus code ",
    [FIELD_URL] = " url path uri requesturl requesturi requestpath request endpoint ",
    [FIELD_SPACE] = " space spaceid spacename ",
    [FIELD_METHOD] = " method verb httpmethod requestmethod ",
    [FIELD_PROJECT] = " project projectid projectname ",
    [FIELD_LATENCY] = " latency duration elapsed responsetime ",
    [FIELD_LATENCY_MS] = " latencyms durationms elapsedms responsetimems ",
    [FIELD_LATENCY_S] = " latencys latencyseconds durations durationseconds requesttime ",
};

enum log_field log_field_named(const char *name)
{
    const char *of_request = text_after(name, "httpRequest."); /* Cloud Logging's CSV */
    char word[48] = " ";
    size_t length = 1;
    for (name = of_request ? of_request : name; *name && length < sizeof word - 2; name++)
        if (isalnum((unsigned char)*name))
            word[length++] = (char)tolower((unsigned char)*name);
    word[length] = ' ';

    enum log_field field = 0;
    while (field < FIELD_COUNT && !strstr(field_names[field], word))
        field++;
    return field;
}

/* The path of a URL, or NULL if that is of another of Google's APIs. */
static char *path_of(char *url)
{
    if (*url == '/')
        return url;
    char *scheme_end = strstr(url, "://");
    char *host = scheme_end ? scheme_end + strlen("://") : url;
    char *path = strchrnul(host, '/');
    const bool is_google = memmem(host, (size_t)(path - host), ".googleapis.", 12) != NULL;
    return is_google && !text_after(host, "chat.") ? NULL : path;
}

/* The method may be HTTP's, or the API's own name for it. */
static const struct route *read_verb(const char *method, char verb[VERB_SIZE])
{
    const char *name = text_after(method, "chat.") ? method + strlen("chat.") : method;
    for (const struct route *route = route_table; strchr(name, '.') && route->method; route++) {
        if (strcmp(route->method, name) == 0) {
            text_copy(verb, VERB_SIZE, route->verb);
            return route;
        }
    }
    size_t length = 0;
    for (; isalpha((unsigned char)method[length]) && length < VERB_SIZE - 1; length++)
        verb[length] = (char)toupper((unsigned char)method[length]);
    verb[length] = '\0';
    return NULL;
}

/* Where a log gives only a space, the call is to its messages, unless its method says otherwise. */
static void make_up_url(const char *space, const char *verb, const struct route *named,
                        char url[URL_SIZE])
{
    const char *prefix = strstr(space, "spaces/");
    const char *id = prefix ? prefix + strlen("spaces/") : space;
    const size_t id_length = (size_t)min_i64((int64_t)strcspn(id, "/?"), NAME_SIZE);
    const bool of_one_message = strcmp(verb, "POST") != 0 && strcmp(verb, "GET") != 0;
    const char *pattern = named            ? named->pattern
                          : of_one_message ? "/v1/spaces/@/messages/*"
                                           : "/v1/spaces/@/messages";
    for (; *pattern; pattern++)
        url = *pattern == '@' ? mempcpy(url, id, id_length) : mempcpy(url, pattern, 1);
    *url = '\0';
}

/* A name such as "Deploy bot" becomes one that an operator can type as a target. */
static void read_project(const char *text, char project[NAME_SIZE])
{
    const char *bare = text_after(text, "projects/");
    text_copy(project, NAME_SIZE, bare ? bare : text);
    for (; *project; project++)
        if (!isalnum((unsigned char)*project) && !strchr("._:", *project))
            *project = '-';
}

/* Many services have a /v1/, so a path that is not in the table counts only if it has a space. */
static bool classify(struct call_request request, struct call_facts *facts)
{
    struct route route;
    struct error not_chat;
    const char *chat_path;
    if (call_classify(&request, facts, &route, &chat_path, &not_chat) == ROUTE_FOUND)
        return route.pattern || facts->place.space[0];

    /* A proxy may have served the API under a prefix of its own. */
    request.path = strstr(request.path, "/v1/spaces/");
    return request.path &&
           call_classify(&request, facts, &route, &chat_path, &not_chat) == ROUTE_FOUND &&
           route.pattern;
}

static bool read_facts(const struct log_entry *entry, struct call_facts *facts)
{
    const char *const *fields = entry->fields;
    const char *given = fields[FIELD_URL];
    const char *after_verb = given ? given + strspn(given, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : "";
    const bool is_request_line = *after_verb == ' ';
    char url[URL_SIZE], verb[VERB_SIZE], project[NAME_SIZE] = "";
    const struct route *named = read_verb(is_request_line        ? given
                                          : fields[FIELD_METHOD] ? fields[FIELD_METHOD]
                                                                 : "POST",
                                          verb);
    if (given)
        TEXT_COPY(url, is_request_line ? after_verb + 1 : given);
    else if (fields[FIELD_SPACE] || named)
        make_up_url(fields[FIELD_SPACE] ? fields[FIELD_SPACE] : "-", verb, named, url);
    else
        return false;
    if (fields[FIELD_PROJECT])
        read_project(fields[FIELD_PROJECT], project);

    *strchrnul(url, ' ') = '\0';
    char *query = strchr(url, '?');
    if (query)
        *query++ = '\0';
    const char *path = path_of(url);
    char *completed = text_after(url, "spaces/") ? mem_format("/v1/%s", url)
                      : text_after(url, "v1/")   ? mem_format("/%s", url)
                                                 : NULL;
    const bool is_chat =
        path && classify((struct call_request){verb, completed ? completed : path, query, NULL,
                                               *project ? project : NULL},
                         facts);
    free(completed);
    return is_chat;
}

/* "429", "429.0", "4.29E+02" or "429 Too Many Requests"; 0 is no reply. */
static bool read_status(const char *text, int32_t *status)
{
    char *end;
    double number = (double)strtol(text, &end, 10);
    if (*end == '.')
        number = strtod(text, &end);
    const bool valid = end > text && (number == 0 || (number >= 100 && number <= 599));
    *status = valid ? (int32_t)number : 0;
    return valid;
}

/* With no unit in its name or its value, a whole number is milliseconds, and any other seconds. */
static int32_t read_latency_ms(const struct log_entry *entry)
{
    enum log_field field = FIELD_LATENCY_S;
    while (field >= FIELD_LATENCY && !entry->fields[field])
        field--;
    struct phrase text;
    TEXT_COPY(text.text, field >= FIELD_LATENCY ? entry->fields[field] : "");
    char *comma = strchr(text.text, ','), *unit;
    if (comma && field == FIELD_LATENCY_MS && strspn(comma + 1, "0123456789") == 3)
        memmove(comma, comma + 1, strlen(comma));
    else if (comma)
        *comma = '.';

    const double value = strtod(text.text, &unit);
    const bool has_number = unit > text.text;
    unit += strspn(unit, " ");
    const bool in_seconds =
        *unit ? *unit == 's'
              : field == FIELD_LATENCY_S || (field == FIELD_LATENCY && value != floor(value));
    const double latency_ms = in_seconds ? value * MS_PER_S : value;
    return has_number && latency_ms >= 0 && latency_ms < MS_PER_HOUR ? (int32_t)lround(latency_ms)
                                                                     : -1;
}

/* A value goes into a message only if it cannot be a URL that has slipped into the wrong column. */
static struct phrase quotable(const char *value)
{
    return strpbrk(value, "?=&") ? phrase_of("...") : phrase_of("%.40s", value);
}

static enum entry_reading read_time(const struct log_entry *entry, struct log_clock *clock,
                                    int64_t *at_ms, struct error *why)
{
    const char *date = entry->fields[FIELD_DATE], *time = entry->fields[FIELD_TIME];
    const char *text = time ? time : date ? date : "";
    enum time_reading reading = log_time_read(clock, text, at_ms);
    struct phrase joined;
    if (reading == TIME_UNREADABLE && date && time) {
        joined = phrase_of("%s %s", date, time);
        text = joined.text;
        reading = log_time_read(clock, text, at_ms);
    }
    if (reading == TIME_READ)
        return ENTRY_CALL;
    if (reading == TIME_UNREADABLE) {
        error_set(why, "'%s' is not a time like 2026-03-01T14:05:00Z, or epoch seconds",
                  quotable(text).text);
        return ENTRY_UNREADABLE;
    }
    error_set(why,
              "the date '%s' is ambiguous: the day or the month could come first; say which with "
              "--date-order dmy or --date-order mdy",
              quotable(text).text);
    return ENTRY_AMBIGUOUS;
}

enum entry_reading log_entry_read(const struct log_entry *entry, struct log_clock *clock,
                                  struct logged_call *call, struct error *why)
{
    const char *status = entry->fields[FIELD_STATUS] ? entry->fields[FIELD_STATUS] : "";
    if (!read_facts(entry, &call->facts))
        return ENTRY_NOT_CHAT;
    if (!read_status(status, &call->status)) {
        error_set(why, "'%s' is not an HTTP status", quotable(status).text);
        return ENTRY_UNREADABLE;
    }
    call->latency_ms = read_latency_ms(entry);
    return read_time(entry, clock, &call->at_ms, why);
}
