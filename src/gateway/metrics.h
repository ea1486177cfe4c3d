/* /metrics: what only the running gateway can count, and readings of a snapshot. */
#pragma once

#include "gateway/http/server.h"

struct metrics;

struct metrics *metrics_new(struct event_base *base, const char *db_path, struct error *error);
void metrics_free(struct metrics *metrics);
/* A snapshot of many spaces takes a while, so a worker thread reads the snapshot. */
void metrics_serve(struct metrics *metrics, const struct arrival *arrival);

/* A status of 0 is no reply. */
void metrics_count_attempt(struct metrics *metrics, const char *project, int32_t status,
                           int64_t latency_ms);
void metrics_count_wait(struct metrics *metrics, int64_t wait_ms);
void metrics_count_turned_away(struct metrics *metrics, int32_t status);
void metrics_count_merged(struct metrics *metrics);
void metrics_count_urgent(struct metrics *metrics);
