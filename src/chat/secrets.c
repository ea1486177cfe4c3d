#include "chat/secrets.h"

#include "base/gzip.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/mem.h"
#include "chat/url.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Shorter matches are chance: a message and Google's wording share many words. */
enum {
    MIN_WHOLE_VALUE = 3,
    MIN_PART_OF_A_WORD = 8,
    MIN_PART_OF_A_SENTENCE = 16,
    MAX_BODY_BYTES = 1 << 20,
    MAX_SEARCHED_BYTES = 64 * 1024,
};

struct masking {
    const char *message;
    size_t length;
    bool *masked;
    size_t budget_bytes; /* once it is spent, everything is masked */
};

static bool is_whole_word(const struct masking *masking, size_t at, size_t size)
{
    return (at == 0 || !isalnum((unsigned char)masking->message[at - 1])) &&
           !isalnum((unsigned char)masking->message[at + size]);
}

/* How many bytes from `at` on repeat the value, or enough of it; else 0. */
static size_t repeated_size(const struct masking *masking, size_t at, const char *value,
                            size_t size)
{
    const char *rest = masking->message + at;
    const size_t left = masking->length - at;
    if (size <= left && memcmp(rest, value, size) == 0 &&
        (size >= MIN_PART_OF_A_WORD || is_whole_word(masking, at, size)))
        return size;
    const size_t part =
        strcspn(rest, " ") >= MIN_PART_OF_A_WORD ? MIN_PART_OF_A_WORD : MIN_PART_OF_A_SENTENCE;
    return part <= left && memmem(value, size, rest, part) ? part : 0;
}

static void mask_value(struct masking *masking, const char *value, size_t size)
{
    if (size < MIN_WHOLE_VALUE)
        return;
    if (size > masking->budget_bytes) {
        memset(masking->masked, true, masking->length);
        return;
    }
    masking->budget_bytes -= size;
    for (size_t at = 0; at < masking->length; at++)
        memset(masking->masked + at, true, repeated_size(masking, at, value, size));
}

static void mask_strings(struct masking *masking, json_t *json)
{
    size_t index;
    const char *key;
    json_t *member;
    mask_value(masking, json_string_value(json), json_string_length(json));
    json_array_foreach (json, index, member)
        mask_strings(masking, member);
    json_object_foreach (json, key, member)
        mask_strings(masking, member);
}

/* Each value of a list such as "a=1&b=2", both as it is and percent-decoded. */
static void mask_pairs(struct masking *masking, const char *list, char between, char separator)
{
    for (const char *end; *list; list = end + (*end != '\0')) {
        end = strchrnul(list, separator);
        const char *value = memchr(list, between, (size_t)(end - list));
        value = value ? value + 1 + strspn(value + 1, " ") : list;
        mask_value(masking, value, (size_t)(end - value));
        char *decoded = url_decode(value, (size_t)(end - value));
        if (decoded)
            mask_value(masking, decoded, strlen(decoded));
        free(decoded);
    }
}

static void mask_body(struct masking *masking, const struct request *request)
{
    char *unpacked = NULL;
    size_t size = request->body_size;
    gzip_unpack(request->body, size, MAX_BODY_BYTES, &unpacked, &size);
    const char *body = unpacked ? unpacked : request->body;
    json_t *json = size <= MAX_BODY_BYTES ? json_parse_bounded(body, size, 0) : NULL;
    if (json)
        mask_strings(masking, json);
    else /* an upload, whose text is in its first part */
        mask_value(masking, body, size < MAX_SEARCHED_BYTES ? size : MAX_SEARCHED_BYTES);
    json_decref(json);
    free(unpacked);
}

void secrets_remove(char *message, const struct request *request)
{
    const size_t length = strlen(message);
    struct masking masking = {message, length, mem_zeroed(length + 1), 2 * MAX_SEARCHED_BYTES};
    const char *query = strchr(request->target, '?');
    mask_pairs(&masking, query ? query + 1 : "", '=', '&');
    mask_pairs(&masking, request->headers, ':', '\n');
    mask_body(&masking, request);

    char *end = message;
    for (size_t at = 0; at < length; at++) {
        if (!masking.masked[at])
            *end++ = message[at];
        else if (!masking.masked[at + 1])
            *end++ = '*';
    }
    *end = '\0';
    free(masking.masked);
}

int64_t secrets_token_hash(const char *query)
{
    char *token = url_parameter(query, "token");
    const int64_t hash = hash_text(token ? token : "");
    free(token);
    return hash;
}
