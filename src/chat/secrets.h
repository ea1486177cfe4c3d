/* Google's error messages can quote the request. */
#pragma once

#include "chat/request.h"

/* Replaces with '*' each part of `message` that repeats a token, a key or text of the request. */
void secrets_remove(char *message, const struct request *request);
/* Tells one webhook's token from another, without keeping either. */
int64_t secrets_token_hash(const char *query);
