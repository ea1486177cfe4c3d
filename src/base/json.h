/* Parsing JSON from outside within a limit on memory. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/*
 * Whether the parsed document would take over 64 MiB. jansson needs some 75 times the size of
 * `{},`, so a limit on the text's size is not enough.
 */
bool json_is_too_large(const char *text, size_t size);

/* json_loadb, but NULL for a document that is too large. */
json_t *json_parse_bounded(const char *text, size_t size, size_t flags);

/* json_loadb, but every number becomes a real, and one that is too large for that becomes 1e308. */
json_t *json_parse_any_numbers(const char *text, size_t size, size_t flags, json_error_t *fault);
