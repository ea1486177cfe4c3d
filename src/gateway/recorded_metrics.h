/* The metrics that are read from the record: the totals, and those of each project and space. */
#pragma once

#include "model/model.h"

struct evbuffer;

bool recorded_metrics_write(struct model *model, struct evbuffer *text, struct error *error);
