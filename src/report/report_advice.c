/* The what-ifs that are worth trying for an incident, and what they suggest. */
#include "report/markdown.h"
#include "report/report_parts.h"

#include <inttypes.h>
#include <stdlib.h>

/* About as long as Google's more patient clients wait. */
#define LONGER_HOLD "55s"
#define SHARE_OF_HIDDEN_LIMIT 0.9

struct trial {
    const char *title;
    struct config *config;
    struct controls throttles;
    const char *setting; /* as --set takes it, or NULL */
    struct whatif whatif;
};

static void write_row(FILE *out, const char *title, const struct figures *figures, bool has_waits)
{
    fprintf(out, "| %s | %" PRId64 " of %" PRId64 " | %" PRId64 " | %s | %s |\n", title,
            figures->delivered, figures->calls, figures->http_429,
            has_waits ? duration_brief(figures->max_wait_ms).text : "unknown",
            has_waits ? duration_brief(figures->drain_ms).text : "unknown");
}

static const struct figures *simulated(const struct whatif *whatif)
{
    return &whatif->comparison.totals[SIDE_SIMULATED];
}

static bool is_better(const struct figures *a, const struct figures *b)
{
    return a->delivered != b->delivered ? a->delivered > b->delivered : a->http_429 < b->http_429;
}

/* At the limit itself, the network's jitter would still cost 429s. */
static struct phrase just_under(struct rate limit)
{
    const double per_min = rate_per_s(limit) * 60 * SHARE_OF_HIDDEN_LIMIT;
    return phrase_of(per_min < 10 ? "%.2g/min" : "%.0f/min", per_min);
}

/* Throttles to the hidden limits, and more patience for relayed calls that were given up. */
static void plan(const struct report *report, struct trial *throttled, struct trial *patient)
{
    const struct whatif *unchanged = &report->unchanged;
    struct error repeated;
    for (size_t i = 0; i < unchanged->obstacles.list.count; i++) {
        const struct obstacle *obstacle = &unchanged->obstacles.list.items[i];
        if (obstacle->allowed.count)
            whatif_add_throttle(&throttled->throttles, &obstacle->target,
                                just_under(obstacle->allowed).text, &repeated);
    }
    if (unchanged->relayed && simulated(unchanged)->delivered < simulated(unchanged)->calls &&
        config_set(patient->config, "gateway.hold", LONGER_HOLD, &repeated))
        patient->setting = "gateway.hold=" LONGER_HOLD;
}

static void write_verdict(const struct report *report, const struct trial *best)
{
    FILE *out = report->out;
    const struct figures *recorded = &report->unchanged.comparison.totals[SIDE_RECORDED];
    const struct figures *figures = simulated(best ? &best->whatif : &report->unchanged);
    if (!best && !(report->unchanged.from_logs && is_better(figures, recorded))) {
        fputs("\nNo throttle or longer hold would have done better. To try other settings:\n", out);
    } else {
        fprintf(out,
                "\n%s would have delivered %" PRId64 " of %s, with %s and waits of up to %s.\n",
                best ? best->title : "Pacing by chatquota", figures->delivered,
                count_of(figures->calls, "call").text,
                figures->http_429 ? count_of(figures->http_429, "429").text : "no 429",
                duration_brief(figures->max_wait_ms).text);
    }
    fprintf(out, "\n```sh\nchatquota whatif %s", report->incident->id.text);
    if (best && best->setting)
        fprintf(out, " --set %s", best->setting);
    for (size_t i = 0; best && i < best->throttles.list.count; i++)
        fprintf(out, " --throttle %s=%s", best->throttles.list.items[i].target.name,
                best->throttles.list.items[i].rate.text);
    fputs("\n```\n\nThis is an estimate. It assumes:\n\n", out);
    for (size_t i = 0; i < report->unchanged.assumptions.count; i++) {
        fputs("- ", out);
        markdown_write_text(out, report->unchanged.assumptions.items[i]);
        fputc('\n', out);
    }
}

bool report_write_advice(const struct report *report, struct error *error)
{
    const struct whatif *unchanged = &report->unchanged;
    struct trial trials[] = {{.title = "A throttle just under the hidden limit"},
                             {.title = "Holding relayed calls for " LONGER_HOLD}};
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        trials[i].config = config_new();
        model_load_settings(model_store(report->model), report->incident->start_ms,
                            trials[i].config);
    }
    plan(report, &trials[0], &trials[1]);

    fputs("| | delivered | 429s | longest wait | time to drain |\n|---|--:|--:|--:|--:|\n",
          report->out);
    write_row(report->out, "As recorded", &unchanged->comparison.totals[SIDE_RECORDED],
              !unchanged->from_logs);
    write_row(report->out,
              unchanged->from_logs ? "Paced by chatquota" : "Simulated, with no change",
              simulated(unchanged), true);
    const struct trial *best = NULL;
    bool ran = true;
    for (struct trial *trial = trials; ran && trial < trials + COUNT_OF(trials); trial++) {
        const struct whatif_question question = {report->span, report->then, trial->config,
                                                 &trial->throttles, NULL};
        if (!trial->setting && !trial->throttles.list.count)
            continue;
        ran = whatif_run(report->model, &question, &trial->whatif, error);
        write_row(report->out, trial->title, simulated(&trial->whatif), true);
        if (is_better(simulated(&trial->whatif), simulated(best ? &best->whatif : unchanged)))
            best = trial;
    }
    write_verdict(report, best);

    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        whatif_release(&trials[i].whatif);
        free(trials[i].throttles.list.items);
        config_free(trials[i].config);
    }
    return ran;
}
