/* A post-mortem in Markdown. Its times are in UTC, since it is meant to be passed on. */
#pragma once

#include "model/incident.h"

#include <stdio.h>

/* The commands in it name `db_path`, unless that is NULL. */
bool report_incident(struct model *model, const struct incident *incident, const char *db_path,
                     FILE *out, struct error *error);
bool report_range(struct model *model, struct span span, const char *db_path, FILE *out,
                  struct error *error);
