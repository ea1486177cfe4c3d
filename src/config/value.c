#include "config/value.h"

#include "base/clock.h"
#include "config/config.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>

bool value_parse_flag(const char *text, bool *flag, struct error *error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *flag = i % 2;
            return true;
        }
    }
    return FAIL(error, "'%s' is neither true nor false", text);
}

/* Empty if the URL does not parse or lacks that part. */
static struct phrase url_part(const char *text, CURLUPart which)
{
    CURLU *url = curl_url();
    char *part = NULL;
    if (curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK)
        curl_url_get(url, which, &part, 0);
    const struct phrase copy = phrase_of("%s", part ? part : "");
    curl_free(part);
    curl_url_cleanup(url);
    return copy;
}

bool value_url_is_loopback(const char *url)
{
    return host_is_loopback(url_part(url, CURLUPART_HOST).text);
}

bool value_url_is_private(const char *url)
{
    const struct phrase scheme = url_part(url, CURLUPART_SCHEME);
    return strcmp(scheme.text, "https") == 0 ||
           (strcmp(scheme.text, "http") == 0 && value_url_is_loopback(url));
}

static bool check_url(const char *text, struct error *error)
{
    /* Not echoed, because these are where a secret would be. */
    if (strpbrk(text, "@?#"))
        return FAIL(error, "the URL may have no user, password, query or fragment");
    const struct phrase scheme = url_part(text, CURLUPART_SCHEME);
    if (strcmp(scheme.text, "http") == 0)
        return value_url_is_loopback(text) ||
               FAIL(error, "'%s' would send tokens in the clear; plain http is for loopback only",
                    text);
    return strcmp(scheme.text, "https") == 0 ||
           FAIL(error, "'%s' is not a URL like https://chat.googleapis.com", text);
}

static bool parse_ranges(const char *text, struct address_ranges *ranges, struct error *error)
{
    struct address_ranges parsed = {0};
    char *words = mem_text(text), *rest = NULL;
    bool valid = true;
    for (char *word = strtok_r(words, ", \t", &rest); word && valid;
         word = strtok_r(NULL, ", \t", &rest))
        valid = address_range_parse(word, ARRAY_PUSH(&parsed.list), error);
    free(words);
    free(valid ? ranges->list.items : parsed.list.items);
    if (valid)
        *ranges = parsed;
    return valid;
}

static bool parse_number(const struct setting *setting, const char *text, int64_t *value,
                         struct error *error)
{
    bool (*const parse)(const char *, int64_t *, struct error *) =
        setting->type == SETTING_COUNT  ? count_parse
        : setting->type == SETTING_SIZE ? size_parse
                                        : duration_parse;
    int64_t number, bound;
    if (!parse(text, &number, error))
        return false;
    if (setting->min && parse(setting->min, &bound, error) && number < bound)
        return FAIL(error, "'%s' is too small; the least is %s", text, setting->min);
    if (setting->max && parse(setting->max, &bound, error) && number > bound)
        return FAIL(error, "'%s' is too large; the most is %s", text, setting->max);
    *value = number;
    return true;
}

static bool parse_pattern(const char *text, struct pattern **pattern, struct error *error)
{
    struct pattern *parsed = *text ? pattern_new(text, error) : NULL;
    if (*text && !parsed)
        return false;
    pattern_free(*pattern);
    *pattern = parsed;
    return true;
}

bool value_parse(const struct setting *setting, const char *text, void *value, struct error *error)
{
    switch (setting->type) {
    case SETTING_TEXT:
    case SETTING_TEXT_BUT_URL:
    case SETTING_URL:
        if (setting->type == SETTING_TEXT_BUT_URL && strstr(text, "://"))
            return FAIL(error,
                        "a URL does not belong here; put it in a file, and name that in url_file");
        if (setting->type == SETTING_URL && !check_url(text, error))
            return false;
        *(const char **)value = text;
        return true;
    case SETTING_ADDRESS:
        return address_parse(text, value, error);
    case SETTING_OPTIONAL_ADDRESS:
        if (*text)
            return address_parse(text, value, error);
        *(struct address *)value = (struct address){0};
        return true;
    case SETTING_PATTERN:
        return parse_pattern(text, value, error);
    case SETTING_DURATION_OR_OFF:
        if (strcasecmp(text, "off") != 0)
            return parse_number(setting, text, value, error);
        *(int64_t *)value = NEVER;
        return true;
    case SETTING_RANGES:
        return parse_ranges(text, value, error);
    case SETTING_FLAG:
        return value_parse_flag(text, value, error);
    default:
        return parse_number(setting, text, value, error);
    }
}
