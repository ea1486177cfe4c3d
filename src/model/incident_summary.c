#include "model/incident_summary.h"

#include <stdio.h>

static const char *const reasons[CAUSE_COUNT] = {
    [CAUSE_SPACE_QUOTA] = "over the space's quota",
    [CAUSE_PROJECT_QUOTA] = "over the project's quota",
    [CAUSE_USER_QUOTA] = "over a user's quota",
    [CAUSE_SPACE_CREATION] = "over the cap on creating spaces",
    [CAUSE_HIDDEN_LIMIT] = "within every known quota, so another app or a hidden limit",
    [CAUSE_OUTAGE] = "Google failed or could not be reached",
    [CAUSE_DEAD_CALLS] = "refused for good, or expired",
};

static void write_counts(FILE *text, const struct impact *impact)
{
    const struct {
        int64_t count;
        const char *noun;
    } parts[] = {
        {impact->http_429, "429"}, {impact->faults, "failed attempt"}, {impact->dead, "dead call"}};
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].count) {
            fprintf(text, "%s%s", separator, count_of(parts[i].count, parts[i].noun).text);
            separator = ", ";
        }
    }
}

void incident_summarize(struct model *model, struct incident *incident)
{
    const bool by_space = incident->spaces.list.count && incident->cause != CAUSE_PROJECT_QUOTA;
    const struct impacts *hit = by_space ? &incident->spaces : &incident->projects;
    const struct target *worst = &hit->list.items[0].target;
    const char *label = model_label(model, model_config_at(model, incident->start_ms), worst);

    FILE *text = fmemopen(incident->summary, sizeof incident->summary, "w");
    if (!text)
        return;
    write_counts(text, &incident->total);
    fprintf(text, " in %.80s", label ? label : worst->name);
    if (hit->list.count > 1)
        fprintf(text, " and %zu more", hit->list.count - 1);
    if (incident->end_ms - incident->start_ms >= MS_PER_S)
        fprintf(text, " over %s", duration_brief(incident->end_ms - incident->start_ms).text);
    fprintf(text, ": %s", reasons[incident->cause]);
    fclose(text);
}
