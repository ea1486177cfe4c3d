#include "chat/credentials.h"

#include "base/mem.h"
#include "chat/url.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Each list ends with NULL, and each name with the sign that comes before its value. */
static const char *const harmless_parameters[] = {
    "threadKey=",
    "thread_key=",
    "messageReplyOption=",
    "message_reply_option=",
    "requestId=",
    "request_id=",
    "messageId=",
    "message_id=",
    "createMessageNotificationOptions.notificationType=",
    "updateMask=",
    "update_mask=",
    "allowMissing=",
    "allow_missing=",
    "useAdminAccess=",
    "use_admin_access=",
    "force=",
    "uploadType=",
    "alt=",
    "$alt=",
    "%24alt=",
    "fields=",
    "prettyPrint=",
    NULL,
};

static const char *const harmless_headers[] = {
    "Content-Type:", "Content-Encoding:", "X-Goog-User-Project:", "X-Goog-Upload-Protocol:", NULL};
static const char *const authorization[] = {"Authorization:", NULL};

static bool starts_with_any(const char *pair, const char *const *names)
{
    while (*names && strncasecmp(pair, *names, strlen(*names)) != 0)
        names++;
    return *names != NULL;
}

/* Copies the pairs that are among `names`, or those that are not, each with its separator. */
static char *filter(const char *list, char separator, const char *const *names, bool among)
{
    char *kept = mem_zeroed(strlen(list) + 1), *end = kept;
    for (const char *next; *list; list = next) {
        next = strchrnul(list, separator);
        next += *next != '\0';
        if (starts_with_any(list, names) == among)
            end = mempcpy(end, list, (size_t)(next - list));
    }
    return kept;
}

static char *with_query(const char *target, const char *query)
{
    size_t size = strlen(query);
    size -= size && query[size - 1] == '&';
    return mem_format("%.*s%s%.*s", (int)strcspn(target, "?"), target, size ? "?" : "", (int)size,
                      query);
}

char *credentials_strip_target(const char *target)
{
    char *query = filter(url_query(target), '&', harmless_parameters, true);
    char *stripped =
        strcmp(query, url_query(target)) ? with_query(target, query) : mem_text(target);
    free(query);
    return stripped;
}

char *credentials_strip_headers(const char *headers)
{
    return filter(headers, '\n', harmless_headers, true);
}

bool credentials_have_bearer(const struct request *request)
{
    char *bearers =
        filter(request->headers, '\n', (const char *const[]){"Authorization: Bearer ", NULL}, true);
    const bool has_header = *bearers;
    free(bearers);
    return has_header || url_has_parameter(url_query(request->target), "access_token");
}

struct request *credentials_with_bearer(const struct request *request, const char *token)
{
    char *query = mem_text(url_query(request->target));
    url_remove_parameter(query, "access_token");
    char *target = with_query(request->target, query);
    char *others = filter(request->headers, '\n', authorization, false);
    char *headers = mem_format("%sAuthorization: Bearer %s\n", others, token);
    struct request *made =
        request_new(request->verb, target, headers, request->body, request->body_size);
    free(headers);
    free(others);
    free(target);
    free(query);
    return made;
}
