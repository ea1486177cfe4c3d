/* The values in JSON, however deep, and the entries in a document that lists many. */
#pragma once

#include "import/log_entry.h"

#include <jansson.h>

/* Whether the text starts as an object with a key does. */
bool log_json_starts(const char *text);
/* The object at the start of the text, or NULL. `parse` tells how far it got. */
json_t *log_json_parse(const char *text, size_t size, json_error_t *parse);

/* Adds its values to the entry. Gives whether it has arrays that may hold entries. */
bool log_json_gather(struct log_entry *entry, json_t *object);
/* Visits what those arrays hold, until the visitor gives false. */
bool log_json_each_listed(json_t *document, bool (*visit)(void *context, json_t *item),
                          void *context);
