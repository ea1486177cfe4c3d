#include "base/flag.h"

#include <string.h>

bool flags_give(given_flags *given, const struct flag *flag, const char *value, struct error *error)
{
    const char *earlier = flags_value(given, flag->name);
    if (earlier && strcmp(earlier, value) != 0 && !strstr(flag->help, REPEATABLE))
        return FAIL(error, "--%s is given twice; give it only one value", flag->name);
    *ARRAY_PUSH(given) = (struct given_flag){flag, value};
    return true;
}

const char *flags_value(const given_flags *given, const char *name)
{
    for (size_t i = 0; i < given->count; i++)
        if (strcmp(given->items[i].flag->name, name) == 0)
            return given->items[i].value;
    return NULL;
}

bool flags_check_keys(const given_flags *given, const char *name, struct error *error)
{
    for (size_t i = 0; i < given->count; i++) {
        const struct given_flag *first = &given->items[i];
        if (strcmp(first->flag->name, name) != 0)
            continue;
        const int key_length = (int)strcspn(first->value, "=");
        for (const struct given_flag *later = first + 1; later < given->items + given->count;
             later++)
            if (later->flag == first->flag && strcmp(first->value, later->value) != 0 &&
                strncmp(first->value, later->value, (size_t)key_length + 1) == 0)
                return FAIL(error, "--%s gives %.*s two values; give only one", name, key_length,
                            first->value);
    }
    return true;
}
