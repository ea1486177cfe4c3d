/* Taking the credentials out of a request, and putting another in. */
#pragma once

#include "chat/request.h"

/*
 * Each gives a new string with only the parameters, or the headers, that are known to carry no
 * credential. A target or list of headers that has no others comes back the same.
 */
char *credentials_strip_target(const char *target);
char *credentials_strip_headers(const char *headers);

bool credentials_have_bearer(const struct request *request);
/* A new request with `token` in place of its bearer token. */
struct request *credentials_with_bearer(const struct request *request, const char *token);
