/* The names of spaces and projects. A valid name is safe wherever it is put. */
#pragma once

#include <stdbool.h>

enum {
    NAME_SIZE = 64,
};

/* 1 to 63 letters, digits and . _ - */
bool space_name_is_valid(const char *name);
/* The same, and also : */
bool project_name_is_valid(const char *name);
