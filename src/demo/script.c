#include "demo/script.h"

#include <stdio.h>

#define RELEASES "AAAAr3LsE9q"
#define BUILDS "AAAAb7UiLd4"
#define STAGING "AAAAs2TgN8m"
#define SUPPORT "AAAAh6SpT1z"
#define NEW_HIRES "AAAAw4HrS5e"
#define ALL_HANDS "AAAAa8HnD3y"
#define SECURITY "AAAAc9ScR6t"
#define ON_CALL "AAAAp1GeR2v"

#define CREDENTIALS "key=demo&token=demo"

static const struct {
    const char *space, *label;
} labels[] = {
    {CONTESTED_SPACE, "ops-alerts"},
    {NOISY_SPACE, "noisy-cron"},
    {RELEASES, "releases"},
    {BUILDS, "builds"},
    {STAGING, "staging"},
    {SUPPORT, "support"},
    {NEW_HIRES, "new-hires"},
    {ALL_HANDS, "all-hands"},
    {SECURITY, "security"},
    {ON_CALL, "on-call"},
};

/* On average each stays under its quota or is merged, so that the demo can run all day. */
static const struct habit habits[HABIT_COUNT] = {
    {"disk-check", NULL, "POST", CONTESTED_SPACE, "messages", 14, 0, 75000, HABIT_THREADS},
    {"release-notes", NULL, "POST", RELEASES, "messages", 45, 500, 80000, HABIT_PLAIN},
    {NOISY_PRODUCT, NULL, "POST", NOISY_SPACE, "messages", 8, 200, 60000, HABIT_PLAIN},
    {"scanner", NULL, "POST", SECURITY, "messages", 1, 3000, 25000, HABIT_PLAIN},
    {"deploy-bot", "deploy-bot", "POST", BUILDS, "messages", 1, 100, 1800, HABIT_PLAIN},
    {"deploy-bot", "deploy-bot", "POST", STAGING, "messages", 3, 1500, 9000, HABIT_PLAIN},
    {"deploy-bot", "deploy-bot", "POST", RELEASES, "messages", 1, 4000, 12000, HABIT_PLAIN},
    {"helpdesk", "helpdesk", "GET", SUPPORT, "messages", 2, 0, 1500, HABIT_PLAIN},
    {"helpdesk", "helpdesk", "POST", SUPPORT, "messages", 1, 700, 5000, HABIT_PLAIN},
    {"helpdesk", "helpdesk", "GET", SUPPORT, "members", 1, 2000, 15000, HABIT_PLAIN},
    {"onboarding", "onboarding", "POST", NEW_HIRES, "members", 1, 300, 1600, HABIT_PLAIN},
    {"onboarding", "onboarding", "POST", ALL_HANDS, "members", 20, 6000, 45000, HABIT_PLAIN},
    {"onboarding", "onboarding", "POST", NEW_HIRES, "messages", 1, 2500, 10000, HABIT_PLAIN},
    {"alertmanager", NULL, "POST", ON_CALL, "messages", 150, 2000, 90000, HABIT_STORM},
    {"pager", NULL, "POST", ON_CALL, "messages", 1, 2500, 90000, HABIT_PAGE},
    {"ci", NULL, "POST", NOISY_SPACE, "messages", 1, 1200, 8000, HABIT_PLAIN},
};

struct script script_start(int64_t from_ms)
{
    struct script script = {.random = {429}};
    for (size_t i = 0; i < HABIT_COUNT; i++)
        script.due_ms[i] = from_ms + habits[i].first_ms;
    return script;
}

struct burst script_next(struct script *script)
{
    size_t next = 0;
    for (size_t i = 1; i < HABIT_COUNT; i++)
        if (script->due_ms[i] < script->due_ms[next])
            next = i;
    const struct burst burst = {&habits[next], next, script->due_ms[next]};
    const bool keeps_time = burst.habit->role == HABIT_STORM || burst.habit->role == HABIT_PAGE;
    const int64_t percent = keeps_time ? 100 : random_between(&script->random, 70, 130);
    script->due_ms[next] += burst.habit->every_ms * percent / 100;
    return burst;
}

bool script_configure(struct config *config, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (!config_set(config, phrase_of("space.%s.label", labels[i].space).text, labels[i].label,
                        error))
            return false;
    return config_set(config, "space." RELEASES ".merge_after", "off", error);
}

struct phrase product_sender(const char *product)
{
    return phrase_of("127.0.0.1 %s", product);
}

struct habit_path habit_path(const struct habit *habit)
{
    struct habit_path path;
    snprintf(path.text, sizeof path.text, "/v1/spaces/%s/%s", habit->space, habit->collection);
    return path;
}

char *habit_body(const struct habit *habit, int32_t number)
{
    if (habit->role == HABIT_STORM)
        return mem_format("{\"text\": \"FIRING: latency is high on web-%03d. The slowest 1%% of "
                          "requests have taken over 2 s for the last 5 minutes, and the pool of "
                          "database connections is full. Runbook: "
                          "https://wiki.example.com/runbooks/latency\"}",
                          (int)number);
    if (habit->role == HABIT_THREADS)
        return mem_format("{\"text\": \"Disk is full\", \"thread\": {\"threadKey\": \"db-%d\"}}",
                          (int)number);
    return mem_format("{\"text\": \"%s\"}",
                      habit->role == HABIT_PAGE ? "PAGE: checkout is down" : "Hello");
}

struct call_request habit_request(const struct habit *habit, const struct habit_path *path)
{
    static const char *const webhook_queries[] = {
        [HABIT_PLAIN] = CREDENTIALS,
        [HABIT_THREADS] = CREDENTIALS "&messageReplyOption=REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD",
        [HABIT_STORM] = CREDENTIALS,
        [HABIT_PAGE] = CREDENTIALS "&chatquota_urgent=true",
    };
    return (struct call_request){
        .verb = habit->verb,
        .path = path->text,
        .query = habit->project ? "alt=json" : webhook_queries[habit->role],
        .authorization = habit->project ? "Bearer demo" : NULL,
        .project = habit->project,
    };
}
