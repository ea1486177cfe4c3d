#include "demo/script.h"

#include <stdio.h>

#define RELEASES "AAAAr3LsE9q"
#define BUILDS "AAAAb7UiLd4"
#define STAGING "AAAAs2TgN8m"
#define SUPPORT "AAAAh6SpT1z"
#define NEW_HIRES "AAAAw4HrS5e"
#define ALL_HANDS "AAAAa8HnD3y"
#define SECURITY "AAAAc9ScR6t"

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
};

/* On average each stays under its quota, so that the demo can run all day. */
static const struct habit habits[HABIT_COUNT] = {
    {NULL, "POST", CONTESTED_SPACE, "messages", 14, 0, 75000},
    {NULL, "POST", RELEASES, "messages", 45, 500, 80000},
    {NULL, "POST", NOISY_SPACE, "messages", 8, 200, 60000},
    {NULL, "POST", SECURITY, "messages", 1, 3000, 25000},
    {"deploy-bot", "POST", BUILDS, "messages", 1, 100, 1800},
    {"deploy-bot", "POST", STAGING, "messages", 3, 1500, 9000},
    {"deploy-bot", "POST", RELEASES, "messages", 1, 4000, 12000},
    {"helpdesk", "GET", SUPPORT, "messages", 2, 0, 1500},
    {"helpdesk", "POST", SUPPORT, "messages", 1, 700, 5000},
    {"helpdesk", "GET", SUPPORT, "members", 1, 2000, 15000},
    {"onboarding", "POST", NEW_HIRES, "members", 1, 300, 1600},
    {"onboarding", "POST", ALL_HANDS, "members", 20, 6000, 45000},
    {"onboarding", "POST", NEW_HIRES, "messages", 1, 2500, 10000},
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
    script->due_ms[next] += burst.habit->every_ms * random_between(&script->random, 70, 130) / 100;
    return burst;
}

bool script_label_spaces(struct config *config, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (!config_set(config, phrase_of("space.%s.label", labels[i].space).text, labels[i].label,
                        error))
            return false;
    return true;
}

struct habit_path habit_path(const struct habit *habit)
{
    struct habit_path path;
    snprintf(path.text, sizeof path.text, "/v1/spaces/%s/%s", habit->space, habit->collection);
    return path;
}

struct call_request habit_request(const struct habit *habit, const struct habit_path *path)
{
    return (struct call_request){
        .verb = habit->verb,
        .path = path->text,
        .query = habit->project ? "alt=json" : "key=demo&token=demo",
        .authorization = habit->project ? "Bearer demo" : NULL,
        .project = habit->project,
    };
}
