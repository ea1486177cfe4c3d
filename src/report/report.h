/* A post-mortem. Its times are in UTC, since it is meant to be passed on. */
#pragma once

#include "model/incident.h"
#include "report/document.h"

struct report_request {
    const struct incident *incident; /* cut down to the target; NULL for a range */
    struct span span;
    struct target target;
    const char *db_path; /* for its commands to name, or NULL */
};

/* Release the document whatever the result. */
bool report_describe(struct model *model, const struct report_request *request,
                     struct document *document, struct error *error);
