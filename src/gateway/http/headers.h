/* Which HTTP headers pass through the gateway, in either direction. */
#pragma once

#include "base/error.h"

#include <event2/keyvalq_struct.h>
#include <stddef.h>
#include <stdint.h>

size_t headers_count(const struct evkeyvalq *headers);
/* As evhttp_find_header, which compares far more slowly. */
const char *headers_find(const struct evkeyvalq *headers, const char *name);
/* The length of the HTTP token, such as a header's name, at the start of `text`. */
size_t headers_token_length(const char *text);
/* The next two functions skip hop-by-hop and framing headers. */
void headers_copy_end_to_end(const struct evkeyvalq *from, struct evkeyvalq *to);
/* Returns a new string of "Name: value\n" lines; NULL if a header cannot be sent on unchanged. */
char *headers_join_end_to_end(const struct evkeyvalq *headers, struct error *error);
/* Whether any header of that name has `word` in its comma-separated list. */
bool headers_list_has(const struct evkeyvalq *headers, const char *name, const char *word);
/* The wait that Prefer asks for. A missing or unreadable wait is 0, as in RFC 7240. */
int64_t headers_preferred_wait_ms(const struct evkeyvalq *headers);
