/* Which HTTP headers pass through the gateway, in either direction. */
#pragma once

#include "base/error.h"

#include <event2/keyvalq_struct.h>
#include <stddef.h>
#include <stdint.h>

size_t headers_count(const struct evkeyvalq *headers);
/* As evhttp_find_header, which compares far more slowly. */
const char *headers_find(const struct evkeyvalq *headers, const char *name);
/* How many characters at its start HTTP allows in a token, such as a header's name. */
size_t headers_token_length(const char *text);
/* These two leave out the headers that describe one connection or its framing. */
void headers_copy_end_to_end(const struct evkeyvalq *from, struct evkeyvalq *to);
/* "Name: value\n" for each, as a new string; NULL if one could not be sent on as it is. */
char *headers_join_end_to_end(const struct evkeyvalq *headers, struct error *error);
/* Whether any header of that name has `word` in its comma-separated list. */
bool headers_list_has(const struct evkeyvalq *headers, const char *name, const char *word);
/* The wait that Prefer asks for. As RFC 7240 has it, 0 if there is none or it cannot be read. */
int64_t headers_preferred_wait_ms(const struct evkeyvalq *headers);
