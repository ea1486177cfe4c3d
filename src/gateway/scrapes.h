/* Serves /metrics. A snapshot of many spaces takes a while, so a thread takes it. */
#pragma once

#include "gateway/http/server.h"
#include "gateway/meters.h"

struct scrapes;

struct scrapes *scrapes_new(struct event_base *base, const char *db_path,
                            const struct meters *meters, struct error *error);
void scrapes_free(struct scrapes *scrapes);
void scrapes_serve(struct scrapes *scrapes, const struct arrival *arrival);
