#include "chat/names.h"

#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static bool is_name_of(const char *name, const char *characters)
{
    const size_t length = strspn(name, characters);
    return length > 0 && length < NAME_SIZE && !name[length];
}

bool space_name_is_valid(const char *name)
{
    return is_name_of(name, NAME_CHARACTERS);
}

bool project_name_is_valid(const char *name)
{
    return is_name_of(name, NAME_CHARACTERS ":");
}
