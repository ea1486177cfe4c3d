#include "chat/reply.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/text.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

/* A mistaken Retry-After must not stop a space for days. */
#define LONGEST_RETRY_AFTER_MS ((int64_t)MS_PER_HOUR)

/* google.rpc.Code by HTTP status; the first row for a status is the one that we answer with. */
static const struct {
    int32_t status;
    const char *code;
} codes[] = {
    {400, "INVALID_ARGUMENT"},  {400, "FAILED_PRECONDITION"},
    {400, "OUT_OF_RANGE"},      {401, "UNAUTHENTICATED"},
    {403, "PERMISSION_DENIED"}, {404, "NOT_FOUND"},
    {409, "ALREADY_EXISTS"},    {409, "ABORTED"},
    {413, "INVALID_ARGUMENT"},  {429, "RESOURCE_EXHAUSTED"},
    {431, "INVALID_ARGUMENT"},  {499, "CANCELLED"},
    {500, "INTERNAL"},          {500, "UNKNOWN"},
    {500, "DATA_LOSS"},         {501, "UNIMPLEMENTED"},
    {502, "UNAVAILABLE"},       {503, "UNAVAILABLE"},
    {504, "DEADLINE_EXCEEDED"},
};

/* Narrowest first: "PerMinutePerProjectPerUser" is a user's quota. */
static const struct {
    const char *letters;
    enum quota_scope scope;
} scope_words[] = {
    {"perspace", SCOPE_SPACE},
    {"peruser", SCOPE_USER},
    {"userratelimit", SCOPE_USER},
    {"perproject", SCOPE_PROJECT},
};

enum verdict reply_verdict(int32_t status)
{
    if (status >= 200 && status < 300)
        return VERDICT_DELIVERED;
    if (status == 429)
        return VERDICT_RATE_LIMITED;
    if (status == 408 || status == 503)
        return VERDICT_UNAVAILABLE;
    /* 499 is CANCELLED, which can come after the work is done. */
    return status >= 499 || status < 200 ? VERDICT_UNKNOWN : VERDICT_REJECTED;
}

bool reply_blames_message(const struct reply *reply)
{
    return (reply->status == 400 && !reply->names_api_key) || reply->status == 413;
}

bool reply_blames_credential(const struct reply *reply)
{
    return reply->verdict == VERDICT_REJECTED && (reply->names_api_key || reply->status == 401 ||
                                                  reply->status == 403 || reply->status == 404);
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Compares letters only, since Google writes "per project", "PerProject" and "per_project". */
static void note_scope(struct reply *reply, const char *text)
{
    char letters[REPLY_MESSAGE_SIZE] = "";
    for (size_t length = 0; *text && length < sizeof letters - 1; text++)
        if (isalpha((unsigned char)*text))
            letters[length++] = (char)tolower((unsigned char)*text);
    for (size_t i = 0; reply->named_scope == SCOPE_NONE && i < COUNT_OF(scope_words); i++)
        if (strstr(letters, scope_words[i].letters))
            reply->named_scope = scope_words[i].scope;
    reply->names_creation |= strstr(letters, "spacecreation") != NULL;
}

static void note_reason(struct reply *reply, const char *reason)
{
    if (reply->status == 403 &&
        (strcasestr(reason, "rateLimitExceeded") || strcmp(reason, "RATE_LIMIT_EXCEEDED") == 0))
        reply->verdict = VERDICT_RATE_LIMITED;
    reply->names_api_key |= text_after(reason, "API_KEY_") != NULL;
    note_scope(reply, reason);
}

static void read_detail(struct reply *reply, const json_t *detail)
{
    struct error ignored;
    int64_t delay_ms;
    if (duration_parse(text_at(detail, "retryDelay"), &delay_ms, &ignored))
        reply->retry_after_ms = max_i64(reply->retry_after_ms, delay_ms);

    note_scope(reply, text_at(json_object_get(detail, "metadata"), "quota_limit"));
    note_reason(reply, text_at(detail, "reason"));

    size_t index;
    const json_t *violation;
    json_array_foreach (json_object_get(detail, "violations"), index, violation) {
        note_scope(reply, text_at(violation, "quotaId"));
        note_scope(reply, text_at(violation, "description"));
    }
}

static int64_t retry_after_ms(const char *header, int64_t now_ms)
{
    struct error ignored;
    int64_t seconds;
    if (count_parse(header, &seconds, &ignored))
        return min_i64(seconds, LONGEST_RETRY_AFTER_MS) * MS_PER_S;
    const int64_t at_s = min_i64(max_i64(curl_getdate(header, NULL), 0), NEVER / MS_PER_S);
    return max_i64(0, at_s * MS_PER_S - now_ms);
}

struct reply reply_read(int32_t status, const char *retry_after, const char *body, size_t size,
                        int64_t now_ms, char message[REPLY_MESSAGE_SIZE])
{
    struct reply reply = {.verdict = reply_verdict(status), .status = status};
    message[0] = '\0';
    if (reply.verdict == VERDICT_DELIVERED)
        return reply;
    if (retry_after)
        reply.retry_after_ms = retry_after_ms(retry_after, now_ms);

    json_t *document = json_parse_bounded(body, size, 0);
    const json_t *error = json_object_get(document, "error");
    size_t index;
    const json_t *item;
    json_array_foreach (json_object_get(error, "details"), index, item)
        read_detail(&reply, item);
    json_array_foreach (json_object_get(error, "errors"), index, item)
        note_reason(&reply, text_at(item, "reason"));
    note_scope(&reply, text_at(error, "message"));
    text_copy(message, REPLY_MESSAGE_SIZE, text_at(error, "message"));
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (strcmp(codes[i].code, text_at(error, "status")) == 0)
            reply.code = codes[i].code;
    json_decref(document);
    if (status == 400 && reply.names_api_key)
        reply.code = "API_KEY_INVALID";

    /* It lost to another change of the same thing, and was rolled back. */
    if (status == 409 && reply.code && strcmp(reply.code, "ABORTED") == 0)
        reply.verdict = VERDICT_UNAVAILABLE;
    if (reply.verdict != VERDICT_RATE_LIMITED)
        reply.named_scope = SCOPE_NONE;
    reply.retry_after_ms = min_i64(reply.retry_after_ms, LONGEST_RETRY_AFTER_MS);
    return reply;
}

char *reply_error_body(int32_t status, const char *message)
{
    const char *code = "UNKNOWN";
    for (size_t i = COUNT_OF(codes); i-- > 0;)
        if (codes[i].status == status)
            code = codes[i].code;

    char *inert = text_inert(message);
    json_t *document = json_pack("{s:{s:i,s:s,s:s}}", "error", "code", (int)status, "message",
                                 inert, "status", code);
    char *body = json_dumps(document, JSON_COMPACT);
    json_decref(document);
    free(inert);
    return body;
}
