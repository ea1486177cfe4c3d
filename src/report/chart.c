#include "report/chart.h"

#include "store/tally.h"
#include "store/traffic.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_BARS = 400,
    MAX_LINES = 32,
    /* Bars shorter than this show no shape, so are worth only a few lines. */
    TELLING_COUNT = 5,
    FEW_LINES = 12,
    BAR_WIDTH = 40,
};

static const int64_t steps_s[] = {1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800};

struct report_bar {
    int64_t attempts, http_429;
    int64_t waiting; /* at its end; while the chart is being filled, the change in that */
};

struct report_chart {
    int64_t from_ms, step_ms;
    size_t count, lines;
    int64_t max_attempts, max_waiting;
    struct report_bar bars[MAX_BARS];
};

/* One pass over the samples fills a chart for each length of bar. */
struct chart_choices {
    ARRAY(struct report_chart) charts; /* the finest first */
    struct traffic_sample before;
};

static void add_choice(struct chart_choices *choices, struct span span, int64_t step_ms)
{
    const int64_t from_ms = (span.from_ms - 1) / step_ms * step_ms;
    const size_t count = (size_t)((span.to_ms - from_ms - 1) / step_ms + 1);
    if (count <= MAX_BARS)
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
    choices->before = (struct traffic_sample){0, first.attempts, first.http_429, 0};
    add_sample(choices, &(struct traffic_sample){page->span.from_ms, first.attempts, first.http_429,
                                                 first.calls[OUTCOME_WAITING]});
    traffic_each_sample(store, subject.id, page->span.from_ms - 1,
                        page->span.to_ms + SAMPLE_STEP_MS - 1, add_sample, choices);
}

static bool is_quiet(const struct report_bar *bar)
{
    return !bar->attempts && !bar->http_429 && !bar->waiting;
}

/* Of a quiet stretch, only the lines next to traffic are drawn. */
static bool is_shown(const struct report_chart *chart, size_t i)
{
    return !is_quiet(&chart->bars[i]) || (i > 0 && !is_quiet(&chart->bars[i - 1])) ||
           (i + 1 < chart->count && !is_quiet(&chart->bars[i + 1]));
}

static void measure(struct report_chart *chart)
{
    for (size_t i = 1; i < chart->count; i++)
        chart->bars[i].waiting += chart->bars[i - 1].waiting;
    for (size_t i = 0; i < chart->count; i++) {
        chart->lines += is_shown(chart, i);
        chart->max_attempts = max_i64(chart->max_attempts, chart->bars[i].attempts);
        chart->max_waiting = max_i64(chart->max_waiting, chart->bars[i].waiting);
    }
}

static const struct report_chart *finest_that_fits(struct chart_choices *choices)
{
    for (size_t i = 0;; i++) {
        struct report_chart *chart = &choices->charts.items[i];
        measure(chart);
        const bool telling = max_i64(chart->max_attempts, chart->max_waiting) >= TELLING_COUNT;
        if (i + 1 == choices->charts.count || chart->lines <= (telling ? MAX_LINES : FEW_LINES))
            return chart;
    }
}

/* Anything at all gets a mark. */
static void draw(FILE *out, char mark, int64_t count, int64_t longest)
{
    for (int64_t i = 0; i < BAR_WIDTH && i * longest < count * BAR_WIDTH; i++)
        fputc(mark, out);
}

static void write_bars(const struct report_page *page, const struct report_chart *chart)
{
    FILE *out = page->out;
    const enum cause cause = page->incident->cause;
    const bool of_backlog = cause == CAUSE_BACKLOG || cause == CAUSE_GATEWAY_DOWN;
    static const char *const places[] = {"all spaces", "the projects that were hit",
                                         "the spaces that were hit"};
    fprintf(out, "Attempts every %s in %s; %s.\n\n", duration_exact(chart->step_ms).text,
            places[target_kind(&page->hit->list.items[0].target)],
            of_backlog ? "the bars are the calls waiting" : "`x` is a 429 and `#` any other");
    fputs("```text\nup to     sent   429s  waiting\n", out);
    for (size_t i = 0; i < chart->count; i++) {
        const struct report_bar *bar = &chart->bars[i];
        if (!is_shown(chart, i))
            continue;
        fprintf(out, "%s %5" PRId64 " %6" PRId64 " %8s%s",
                page_time(chart->from_ms + (int64_t)(i + 1) * chart->step_ms).text, bar->attempts,
                bar->http_429,
                page->unchanged.from_logs ? "-" : phrase_of("%" PRId64, bar->waiting).text,
                (of_backlog ? bar->waiting : bar->attempts) ? "  " : "");
        if (of_backlog) {
            draw(out, '=', bar->waiting, chart->max_waiting);
        } else {
            draw(out, '#', bar->attempts - bar->http_429, chart->max_attempts);
            draw(out, 'x', min_i64(bar->http_429, bar->attempts), chart->max_attempts);
        }
        fputc('\n', out);
    }
    fputs("```\n", out);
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
    write_bars(page, finest_that_fits(&choices));
    free(choices.charts.items);
}
