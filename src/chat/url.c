#include "chat/url.h"

#include "base/mem.h"
#include "base/text.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

char *url_decode(const char *text, size_t size)
{
    int length = 0;
    char *decoded = size ? curl_easy_unescape(NULL, text, (int)size, &length) : NULL;
    char *copy = mem_copy(decoded, (size_t)length);
    curl_free(decoded);
    for (int i = 0; i < length; i++) {
        if ((unsigned char)copy[i] < ' ') {
            free(copy);
            return NULL;
        }
    }
    return copy;
}

const char *url_query(const char *target)
{
    const char *mark = strchr(target, '?');
    return mark ? mark + 1 : "";
}

static const char *find_value(const char *query, const char *name)
{
    for (const char *pair = query; pair; pair = strchr(pair, '&')) {
        pair += *pair == '&';
        const char *rest = text_after(pair, name);
        if (rest && rest[0] == '=' && rest[1] && rest[1] != '&')
            return rest + 1;
    }
    return NULL;
}

char *url_parameter(const char *query, const char *name)
{
    const char *value = find_value(query, name);
    return value ? url_decode(value, strcspn(value, "&")) : NULL;
}

char *url_form_field(const char *form, const char *name)
{
    const char *value = find_value(form, name);
    if (!value)
        return NULL;
    char *encoded = mem_copy(value, strcspn(value, "&"));
    for (char *plus = encoded; (plus = strchr(plus, '+'));)
        *plus = ' ';
    char *decoded = mem_checked(curl_easy_unescape(NULL, encoded, 0, NULL));
    char *field = mem_text(decoded);
    curl_free(decoded);
    free(encoded);
    return field;
}

bool url_has_parameter(const char *query, const char *name)
{
    return find_value(query, name) != NULL;
}

char *url_with_parameter(const char *path, const char *query, const char *name, const char *value)
{
    for (const char *pair = query; pair; pair = strchr(pair, '&')) {
        pair += *pair == '&';
        const char *rest = text_after(pair, name);
        if (rest && *rest == '=')
            return mem_format("%s?%.*s%s%s", path, (int)(rest + 1 - query), query, value, rest + 1);
    }
    return mem_format("%s?%s%s%s=%s", path, query ? query : "", query && *query ? "&" : "", name,
                      value);
}

void url_remove_parameter(char *query, const char *name)
{
    for (char *pair = query; *pair;) {
        char *end = strchrnul(pair, '&');
        const char *after_name = text_after(pair, name);
        if (!after_name || (after_name != end && *after_name != '='))
            pair = end + (*end == '&');
        else if (*end)
            memmove(pair, end + 1, strlen(end));
        else
            pair[pair > query ? -1 : 0] = *pair = '\0';
    }
}
