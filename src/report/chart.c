#include "report/chart.h"

#include "store/tally.h"
#include "store/traffic.h"

#include <stdlib.h>

enum {
    MAX_LINES = 32,
    /* Bars shorter than this show no shape, so are worth only a few lines. */
    TELLING_COUNT = 5,
    FEW_LINES = 12,
};

static const int64_t steps_s[] = {1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800};

/* One pass over the samples fills a chart for each length of bar. Until a chart is measured,
 * a bar's `waiting` is the change in that. */
struct chart_choices {
    ARRAY(struct report_chart) charts; /* the finest first */
    struct traffic_sample before;
};

static void add_choice(struct chart_choices *choices, struct span span, int64_t step_ms)
{
    const int64_t from_ms = (span.from_ms - 1) / step_ms * step_ms;
    const size_t count = (size_t)((span.to_ms - from_ms - 1) / step_ms + 1);
    if (count <= CHART_MAX_BARS)
        *ARRAY_PUSH(&choices->charts) =
            (struct report_chart){.from_ms = from_ms, .step_ms = step_ms, .count = count};
}

static void add_sample(void *context, const struct traffic_sample *sample)
{
    struct chart_choices *choices = context;
    for (size_t i = 0; i < choices->charts.count; i++) {
        struct report_chart *chart = &choices->charts.items[i];
        const int64_t at = (sample->at_ms - chart->from_ms - 1) / chart->step_ms;
        struct report_bar *bar = &chart->bars[min_i64(at, (int64_t)chart->count - 1)];
        bar->offered += sample->accepted - choices->before.accepted;
        bar->attempts += sample->attempts - choices->before.attempts;
        bar->http_429 += sample->http_429 - choices->before.http_429;
        bar->waiting += sample->waiting - choices->before.waiting;
    }
    choices->before = *sample;
}

static void add_subject(const struct report_page *page, const struct target *target,
                        struct chart_choices *choices)
{
    struct store *store = model_store(page->model);
    const struct subject subject = subject_find(store, target, NULL);
    struct tally first;
    tally_at(store, &subject, page->span.from_ms - 1, &first);
    choices->before =
        (struct traffic_sample){0, first.attempts, first.http_429, 0, tally_accepted(&first)};
    add_sample(choices,
               &(struct traffic_sample){page->span.from_ms, first.attempts, first.http_429,
                                        first.calls[OUTCOME_WAITING], tally_accepted(&first)});
    traffic_each_sample(store, subject.id, page->span.from_ms - 1,
                        page->span.to_ms + SAMPLE_STEP_MS - 1, add_sample, choices);
}

/* Gives whether the chart is short enough to read. */
static bool measure(struct report_chart *chart)
{
    for (size_t i = 1; i < chart->count; i++)
        chart->bars[i].waiting += chart->bars[i - 1].waiting;
    size_t lines = 0;
    int64_t longest = 0;
    for (size_t i = 0; i < chart->count; i++) {
        lines += report_bar_is_shown(chart, i);
        longest = max_i64(longest, max_i64(chart->bars[i].attempts, chart->bars[i].waiting));
    }
    return lines <= (longest >= TELLING_COUNT ? MAX_LINES : FEW_LINES);
}

static const struct report_chart *finest_that_fits(struct chart_choices *choices)
{
    size_t i = 0;
    while (!measure(&choices->charts.items[i]) && i + 1 < choices->charts.count)
        i++;
    return &choices->charts.items[i];
}

/* Of the target's own quotas, the one that its traffic came closest to; or QUOTA_NONE. */
static enum quota fullest_quota(const struct report_page *page, const struct target *target)
{
    struct store *store = model_store(page->model);
    const struct subject subject = subject_find(store, target, NULL);
    struct tally before, after;
    tally_at(store, &subject, page->span.from_ms - 1, &before);
    tally_at(store, &subject, page->span.to_ms + SAMPLE_STEP_MS - 1, &after);
    enum quota fullest = QUOTA_NONE;
    double most_s = 0;
    QUOTA_EACH (quota, after.charged) {
        const double used_s = (double)(after.charges[quota] - before.charges[quota]) /
                              rate_per_s(limits_get(page->then->limits, target, quota));
        if (used_s > most_s) {
            most_s = used_s;
            fullest = quota;
        }
    }
    return fullest;
}

static void add_worst_hit(const struct report_page *page, struct report_chart *chart)
{
    const struct incident *incident = page->incident;
    const bool of_project =
        incident->cause >= CAUSE_PROJECT_QUOTA && incident->cause <= CAUSE_SPACE_CREATION &&
        incident->projects.list.count && target_kind(&page->target) != TARGET_SPACE;
    const struct target *worst =
        &(of_project ? &incident->projects : page->hit)->list.items[0].target;
    chart->worst_target = *worst;
    TEXT_COPY(chart->worst_title,
              target_kind(worst) == TARGET_ALL ? chart->places : page_title_of(page, worst).text);
    struct chart_choices own = {0};
    *ARRAY_PUSH(&own.charts) = (struct report_chart){
        .from_ms = chart->from_ms, .step_ms = chart->step_ms, .count = chart->count};
    add_subject(page, worst, &own);
    const enum quota quota = fullest_quota(page, worst);
    for (size_t i = 0; i < chart->count; i++) {
        const int64_t at_ms =
            max_i64(chart->from_ms + (int64_t)i * chart->step_ms, page->span.from_ms);
        chart->worst[i] = own.charts.items[0].bars[i];
        if (quota != QUOTA_NONE)
            chart->limit_per_min[i] =
                60 *
                rate_per_s(limits_get(model_config_at(page->model, at_ms)->limits, worst, quota));
    }
    free(own.charts.items);
}

void report_write_chart(const struct report_page *page)
{
    struct chart_choices choices = {0};
    for (size_t i = 0; i < COUNT_OF(steps_s); i++)
        add_choice(&choices, page->span, steps_s[i] * MS_PER_S);
    const int64_t hours =
        (page->span.to_ms - page->span.from_ms) / (MAX_LINES - 2) / MS_PER_HOUR + 1;
    add_choice(&choices, page->span, hours * MS_PER_HOUR);
    for (size_t i = 0; i < page->hit->list.count; i++)
        add_subject(page, &page->hit->list.items[i].target, &choices);
    struct report_chart *chart = mem_copy(finest_that_fits(&choices), sizeof *chart);
    free(choices.charts.items);

    static const char *const places[] = {"all spaces", "the projects concerned",
                                         "the spaces concerned"};
    const enum cause cause = page->incident->cause;
    chart->places = places[target_kind(&page->hit->list.items[0].target)];
    chart->of_backlog = cause == CAUSE_BACKLOG || cause == CAUSE_GATEWAY_DOWN;
    chart->knows_backlog = !page->unchanged.from_logs;
    add_worst_hit(page, chart);
    page_add(page, BLOCK_CHART)->chart = chart;
}
