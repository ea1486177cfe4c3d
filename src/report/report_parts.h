/* What the sections of a report share. Each runs inside a transaction. */
#pragma once

#include "report/report.h"
#include "whatif/whatif.h"

struct report {
    FILE *out;
    struct model *model;
    const struct incident *incident;
    struct span span;
    const struct config *then;
    struct whatif unchanged; /* the what-if with the settings of the time */
};

/* "14:05:30" */
struct phrase report_time(int64_t at_ms);

/* Its label and its name, as text. */
void report_write_target(const struct report *report, const struct target *target);

void report_write_cause(const struct report *report);
void report_write_chart(const struct report *report);
bool report_write_advice(const struct report *report, struct error *error);
