/*
 * Google counts a call when it arrives, and jitter moves arrivals closer together than
 * departures. Only the reply proves that a call has arrived, so a slot's clock starts then. But
 * the reply took some time to come back and the next call takes some to get there: together, at
 * least the fastest round trip. That much can be credited, less a margin for not yet having seen
 * the fastest. Once the network has plainly become slower, the trips from before are forgotten.
 */
#pragma once

#include <stdint.h>

enum {
    FASTEST_TRIPS_KEPT = 6,
    RECENT_SAMPLE_COUNT = 2,
};

struct trip_sample {
    int64_t count;
    int64_t first_reply_us;
    int64_t fastest_us[FASTEST_TRIPS_KEPT]; /* rising */
};

/* Start it as {0}. */
struct round_trips {
    struct trip_sample lasting; /* since the network last became slower */
    struct trip_sample recent[RECENT_SAMPLE_COUNT];
};

/* Gives the instant from which this attempt's slot may count. */
int64_t round_trips_add(struct round_trips *trips, int64_t left_us, int64_t replied_us);
