/* A short stand-in for a text, which tells texts apart and gives none away. */
#pragma once

#include <stdint.h>

/* The first eight bytes of its SHA-256. Databases hold these, so the value must never change. */
int64_t hash_text(const char *text);
