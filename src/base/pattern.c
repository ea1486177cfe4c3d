#include "base/pattern.h"

#include "base/mem.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PATTERN_BYTES = 1000,
    /* regcomp writes each counted repeat out, so nested ones multiply. */
    MAX_REPEATS = 10000,
};

struct pattern {
    regex_t compiled;
};

static bool check_cost(const char *text, struct error *error)
{
    if (strlen(text) > MAX_PATTERN_BYTES)
        return FAIL(error, "a regular expression may have %d bytes", MAX_PATTERN_BYTES);
    double repeats = 1;
    for (const char *at = text; *at; at++) {
        if (*at == '\\' && at[1] && isdigit((unsigned char)*++at))
            return FAIL(error, "'%s' has a back-reference, which POSIX extended lacks", text);
        if (at > text && at[-1] == ')' && *at == '{')
            repeats *= 1 + strtod(at + 1 + (at[1] == ','), NULL);
    }
    return repeats <= MAX_REPEATS || FAIL(error, "'%s' repeats its groups too many times", text);
}

struct pattern *pattern_new(const char *text, struct error *error)
{
    if (!check_cost(text, error))
        return NULL;
    struct pattern *pattern = mem_zeroed(sizeof *pattern);
    const int fault = regcomp(&pattern->compiled, text, REG_EXTENDED | REG_NOSUB);
    if (!fault)
        return pattern;
    char cause[128];
    regerror(fault, &pattern->compiled, cause, sizeof cause);
    error_set(error, "'%s' is not a regular expression: %s", text, cause);
    free(pattern);
    return NULL;
}

void pattern_free(struct pattern *pattern)
{
    if (pattern)
        regfree(&pattern->compiled);
    free(pattern);
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
    return regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
}
