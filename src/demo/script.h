/* What the demo's apps do, and when. The same script feeds its past and its live traffic. */
#pragma once

#include "base/random.h"
#include "call/facts.h"
#include "config/config.h"

enum habit_role {
    HABIT_PLAIN,
    HABIT_THREADS, /* each message has its own thread, so none can merge */
    HABIT_STORM,   /* alerts, enough to fill several merged messages */
    HABIT_PAGE,    /* an urgent one, timed to come while those wait */
};

/* One app's habit: a burst of like calls, again and again. */
struct habit {
    const char *product; /* in its User-Agent */
    const char *project; /* NULL for a webhook */
    const char *verb, *space, *collection;
    int32_t burst;
    int64_t first_ms, every_ms;
    enum habit_role role;
};

enum {
    HABIT_COUNT = 16,
};

/* The spaces where something happens to the traffic. */
#define CONTESTED_SPACE "AAAAoP5x2Kc"
#define NOISY_SPACE "AAAAn0CrN7w"
/* The sender that floods the noisy space, and is throttled there. */
#define NOISY_PRODUCT "nightly-cron"

struct script {
    int64_t due_ms[HABIT_COUNT];
    struct random random;
};

struct burst {
    const struct habit *habit;
    size_t habit_number;
    int64_t at_ms;
};

struct script script_start(int64_t from_ms);
/* Times never go back. */
struct burst script_next(struct script *script);

/* Gives the script's spaces their labels, and turns off merging for one, to give `m` a use. */
bool script_configure(struct config *config, struct error *error);

/* As the gateway names a caller on its own machine. */
struct phrase product_sender(const char *product);

struct habit_path {
    char text[128];
};

struct habit_path habit_path(const struct habit *habit);
/* The body of the call with that number in a burst, as a new string. */
char *habit_body(const struct habit *habit, int32_t number);
/* Points into `path`. The credentials are made up: the emulator takes any. */
struct call_request habit_request(const struct habit *habit, const struct habit_path *path);
