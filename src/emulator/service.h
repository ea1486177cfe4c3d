/* Decides what a call that has arrived is answered. */
#pragma once

#include "emulator/arrival.h"

struct service;

struct service *service_new(const struct behaviour *behaviour);
void service_free(struct service *service);

/* Time runs from 0. The answer's body is the caller's to free. */
struct emulated_reply service_answer(struct service *service,
                                     const struct emulated_request *arrival, enum fault fault,
                                     int64_t now_us);
