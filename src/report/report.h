/* A post-mortem in Markdown. Its times are in UTC, since it is meant to be passed on. */
#pragma once

#include "model/incident.h"

#include <stdio.h>

bool report_incident(struct model *model, const struct incident *incident, FILE *out,
                     struct error *error);
bool report_range(struct model *model, struct span span, FILE *out, struct error *error);
