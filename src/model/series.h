/* A subject's traffic over time, from its samples. The cost goes by the steps, not their length. */
#pragma once

#include "model/snapshot.h"

enum measure {
    MEASURE_OFFERED,  /* calls a minute */
    MEASURE_SENT,     /* attempts a minute */
    MEASURE_429,      /* 429s a minute */
    MEASURE_FAILED,   /* calls that failed a minute; see series_add_failures */
    MEASURE_WAITING,  /* calls, at the end of the step */
    MEASURE_LEARNED,  /* the learned limit then, a minute; 0 for none */
    MEASURE_THROTTLE, /* likewise; see series_add_throttles */
    MEASURE_COUNT,
};

enum coverage {
    COVERED,
    GATEWAY_DOWN, /* so nothing is known, which is not the same as no traffic */
    BEFORE_HISTORY,
};

struct point {
    double values[MEASURE_COUNT];
    enum coverage coverage;
};

struct steps {
    int64_t end_ms, step_ms;
    size_t count;
    size_t overlap; /* each point's rates also take in this many steps before it */
};

/* Start it as {0}, and free its points. */
struct series {
    struct point *points;
    size_t count;
    int64_t from_ms, step_ms;
    int64_t end_ms, window_ms; /* of the last point, and the time that each rate is taken over */
};

/* The most steps, up to `most`, that divide the span into whole seconds or, if longer, minutes. */
struct steps steps_within(int64_t end_ms, int64_t span_ms, int most);

/*
 * Steps begin at multiples of their length, so that a picture moves along instead of shimmering.
 * The last, which is not over, shows the full length up to the end. Needs a transaction.
 */
void series_read(struct model *model, const struct subject *subject, struct steps steps,
                 struct series *series);
/* The same, but the rates of a step longer than a minute are each of its busiest clock minute. */
void series_read_peaks(struct model *model, const struct subject *subject, struct steps steps,
                       struct series *series);
/* Makes MEASURE_FAILED count dead calls too, or else faults where those are more. */
void series_add_failures(struct series *series, const struct subject *subject,
                         const struct latest_failures *failures);
/* The lowest on the row, on all, or that holds it now. A percentage is of `quota_per_min`. */
void series_add_throttles(struct model *model, const struct row *row, double quota_per_min,
                          struct series *series);
double series_peak(const struct series *series, enum measure measure);

/* A letter for each control that was set or lifted, as charts and the timeline mark it. */
struct mark {
    int64_t at_ms;
    char letter; /* Pause, Throttle, Merge or Resume */
};

struct marks {
    ARRAY(struct mark) list;
};

/* Those in the range that bear on the target; on "all", every one. Free the list. */
struct marks marks_read(struct model *model, const struct target *target, int64_t from_ms,
                        int64_t to_ms);
