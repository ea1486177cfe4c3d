/* From an HTTP request to a call, or to the reason why it is turned away. */
#pragma once

#include "gateway/http/server.h"

/* The server's handler. */
void intake_handle(void *context, const struct arrival *arrival);
