#include "cli/token_file.h"

#include "store/sealing.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define SCHEME "Bearer "
#define TOKEN_SIGNS "-._~+/=" /* as in RFC 6750 */

enum {
    MAX_FILE_BYTES = 4096,
};

/* No message names the path, in case the token itself was given in its place. */
static bool read_file(const char *path, char text[MAX_FILE_BYTES + 1], size_t *size,
                      struct error *error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    *size = file ? fread(text, 1, MAX_FILE_BYTES + 1, file) : 0;
    const bool is_read = (file && !ferror(file)) ||
                         FAIL(error, "--token-file: cannot read the file: %s", strerror(errno));
    if (file && file != stdin)
        fclose(file);
    return is_read && (*size <= MAX_FILE_BYTES ||
                       FAIL(error, "--token-file: a token has at most %d bytes", MAX_FILE_BYTES));
}

/* Ends the token in place. NULL if the text is anything else. */
static const char *find_token(char *text, size_t size)
{
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    text[size] = '\0';
    const char *token = text + strspn(text, " \t\r\n");
    if (strncasecmp(token, SCHEME, strlen(SCHEME)) == 0)
        token += strlen(SCHEME);
    const char *end = token;
    while (*end && (isalnum((unsigned char)*end) || strchr(TOKEN_SIGNS, *end)))
        end++;
    return end > token && end == text + size ? token : NULL;
}

bool token_file_seal(const char *path, struct store *store, struct sealed *sealed,
                     struct error *error)
{
    char text[MAX_FILE_BYTES + 1];
    size_t size;
    if (!read_file(path, text, &size, error))
        return false;
    const char *token = find_token(text, size);
    if (!token)
        return FAIL(error, "--token-file: the file must hold one bearer token, and nothing else");
    struct public_key key;
    store_begin_read(store);
    const bool has_key = sealing_public_key(store, &key);
    if (!store_end(store, error))
        return false;
    *sealed = has_key ? seal_for(&key, token) : (struct sealed){0};
    return sealed->bytes ||
           FAIL(error,
                "--token-file: %s has no key to seal the token with; start the gateway first",
                store_path(store));
}

bool token_file_suits(const struct order_plan *plan, struct error *error)
{
    const bool may_leave_some = plan->ids.list.count && !plan->order.selection.id_count;
    return !plan->order.has_token || !plan->spared || may_leave_some ||
           FAIL(error,
                "--token-file: %s had no bearer token, so nothing was retried; a webhook's call "
                "takes --via WEBHOOK",
                count_of(plan->spared, "chosen call").text);
}

struct sentence token_file_remark(int64_t spared)
{
    if (!spared)
        return (struct sentence){""};
    return sentence_of(" %s %s had no bearer token.", count_of(spared, "call").text,
                       spared == 1 ? "was left: it" : "were left: they");
}
