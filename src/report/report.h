/* An incident's post-mortem, in Markdown. Its times are in UTC, since it is meant to be passed on.
 */
#pragma once

#include "model/incident.h"

#include <stdio.h>

bool report_write(struct model *model, const struct incident *incident, FILE *out,
                  struct error *error);
