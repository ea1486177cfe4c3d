#include "demo/past.h"

#include "base/clock.h"
#include "demo/script.h"
#include "whatif/simulation.h"

#include <stdlib.h>

#define MINUTES(count) ((int64_t)(count)*MS_PER_MINUTE)

enum {
    /* Time for the last calls to end before the live gateway starts. */
    LAST_CALL_AGO_MS = 3 * MS_PER_S,
    MIN_LATENCY_MS = 40,
    MAX_LATENCY_MS = 120,
    STORM_CALLS = 70,
    /* A storm is merged and gone by then. */
    MERGED_DRAIN_MS = 20 * MS_PER_S,
};

/* The demo's incident: an alert storm, into a space where another app takes most of the quota. */
static int64_t storm_ms(int64_t now_ms)
{
    return now_ms - MINUTES(18);
}

/* The whole body stands in for the text, which is most of it. */
static struct merge_traits traits_of(const struct habit *habit, int32_t number)
{
    char *body = habit_body(habit, number);
    const int32_t bytes = (int32_t)strlen(body);
    free(body);
    const uint32_t thread = habit->role == HABIT_THREADS ? (uint32_t)number : 0;
    return (struct merge_traits){
        .kind = MERGE_MESSAGE, .group = 1 + thread, .thread = thread, .size = {bytes, 0, bytes}};
}

static void play_burst(struct simulation *simulation, struct burst burst, int32_t calls,
                       struct random *random)
{
    const struct habit_path path = habit_path(burst.habit);
    const struct call_request request = habit_request(burst.habit, &path);
    struct simulated_call call = {.at_ms = burst.at_ms, .status = 200};
    const char *chat_path;
    call_classify(&request, &call.facts, &(struct route){0}, &chat_path, &(struct error){0});
    call.details.sender = product_sender(burst.habit->product);
    call.details.urgent = burst.habit->role == HABIT_PAGE;
    for (int32_t number = 1; number <= calls; number++) {
        if (call.facts.queued)
            call.details.traits = traits_of(burst.habit, number);
        call.latency_ms = random_between(random, MIN_LATENCY_MS, MAX_LATENCY_MS);
        simulation_call(simulation, &call);
    }
}

static void play(struct simulation *simulation, int64_t from_ms, int64_t now_ms)
{
    const int64_t until_ms = now_ms - LAST_CALL_AGO_MS;
    struct script script = script_start(from_ms);
    bool stormed = false;
    for (struct burst burst; (burst = script_next(&script)).at_ms < until_ms;) {
        const bool storms = !stormed && burst.at_ms >= storm_ms(now_ms) &&
                            strcmp(burst.habit->space, CONTESTED_SPACE) == 0;
        stormed |= storms;
        /* A late burst would still be draining when the past must end. */
        const int64_t pace_ms = strcmp(burst.habit->space, NOISY_SPACE) == 0 ? 7000 : 1300;
        const int64_t drain_ms =
            burst.habit->role == HABIT_STORM ? MERGED_DRAIN_MS : (burst.habit->burst - 1) * pace_ms;
        if (burst.at_ms + drain_ms < until_ms)
            play_burst(simulation, burst, storms ? STORM_CALLS : burst.habit->burst,
                       &script.random);
    }
    simulation_finish(simulation, until_ms);
}

bool demo_record_past(const char *db_path, const struct config *config, struct error *error)
{
    struct store *store = store_create(db_path, ORIGIN_GATEWAY, error);
    if (!store)
        return false;
    const int64_t now_ms = clock_wall_ms(), from_ms = now_ms - MINUTES(30);
    struct google *google = google_new(config->limits);
    google_add_obstacle(google, &(struct obstacle){.target = {"spaces/" CONTESTED_SPACE},
                                                   .writes = true,
                                                   .from_ms = storm_ms(now_ms),
                                                   .to_ms = storm_ms(now_ms) + MINUTES(5),
                                                   .allowed = {1, 3500}});
    struct controls controls = {0};
    *ARRAY_PUSH(&controls.list) = (struct control){
        .target = {"spaces/" NOISY_SPACE},
        .action = CONTROL_THROTTLE,
        .rate = {"10/min"},
        .throttle = {.rate = {10, MS_PER_MINUTE}},
        .from_ms = now_ms - MINUTES(12),
        .until_ms = now_ms + MINUTES(48),
        .lifted_ms = NEVER,
        .by = {"demo"},
        .reason = "a cron job is flooding the space",
    };
    sender_filter_parse(product_sender(NOISY_PRODUCT).text, &controls.list.items[0].sender, error);

    store_begin_write(store, false);
    play(simulation_new(&(struct simulation_setup){.from_ms = from_ms,
                                                   .config = config,
                                                   .google = google,
                                                   .controls = &controls,
                                                   .store = store}),
         from_ms, now_ms);
    const bool recorded = store_end(store, error);
    free(controls.list.items);
    google_free(google);
    store_close(store);
    return recorded;
}
