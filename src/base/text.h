/* Text from outside, made safe to keep and to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A short result returned by value, so that it can be formatted inside a printf call. */
struct phrase {
    char text[64];
};

struct phrase phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Copies as much as fits; NULL counts as empty. Gives false if it had to cut. */
bool text_copy(char *to, size_t size, const char *from);
#define TEXT_COPY(array, from) text_copy(array, sizeof(array), from)

/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);

/* The length of the longest start of `text` that has at most `max_bytes` and splits no character.
 */
size_t text_cut(const char *text, size_t max_bytes);

/* A new string with '?' for every control character, direction override and invalid byte. */
char *text_inert(const char *text);

/* The terminal columns that inert text takes. */
size_t text_width(const char *text);
