/* The traffic of the spaces or projects that were hit, as a bar for each stretch of time. */
#include "report/report_parts.h"
#include "store/tally.h"

#include <inttypes.h>

enum {
    MAX_BARS = 400,
    MAX_LINES = 32,
    /* Bars of fewer attempts than this show no shape, so are worth only a few lines. */
    TELLING_COUNT = 5,
    FEW_LINES = 12,
    BAR_WIDTH = 40,
};

struct bar {
    int64_t attempts, http_429, waiting;
};

struct chart {
    int64_t from_ms, step_ms;
    int64_t longest;
    size_t count;
    struct bar bars[MAX_BARS];
};

static void add_subject(struct store *store, const struct target *target, struct chart *chart)
{
    const struct subject subject = subject_find(store, target, NULL);
    struct tally before, after;
    tally_at(store, &subject, chart->from_ms, &before);
    for (size_t i = 0; i < chart->count; i++) {
        tally_at(store, &subject, chart->from_ms + (int64_t)(i + 1) * chart->step_ms, &after);
        chart->bars[i].attempts += after.attempts - before.attempts;
        chart->bars[i].http_429 += after.http_429 - before.http_429;
        chart->bars[i].waiting += after.calls[OUTCOME_WAITING];
        before = after;
    }
}

static bool is_quiet(const struct bar *bar)
{
    return !bar->attempts && !bar->http_429 && !bar->waiting;
}

/* Of a quiet stretch, only the lines next to traffic are drawn. */
static bool is_shown(const struct chart *chart, size_t i)
{
    return !is_quiet(&chart->bars[i]) || (i > 0 && !is_quiet(&chart->bars[i - 1])) ||
           (i + 1 < chart->count && !is_quiet(&chart->bars[i + 1]));
}

/* Gives whether the chart fits on a page with bars of that length. */
static bool fill(const struct report *report, int64_t step_ms, struct chart *chart)
{
    const int64_t from_ms = (report->span.from_ms - 1) / step_ms * step_ms;
    *chart = (struct chart){.from_ms = from_ms,
                            .step_ms = step_ms,
                            .count = (size_t)((report->span.to_ms - from_ms - 1) / step_ms + 1)};
    if (chart->count > MAX_BARS)
        return false;
    const struct incident *incident = report->incident;
    const struct impacts *hit =
        incident->spaces.list.count ? &incident->spaces : &incident->projects;
    for (size_t i = 0; i < hit->list.count; i++)
        add_subject(model_store(report->model), &hit->list.items[i].target, chart);
    size_t lines = 0;
    for (size_t i = 0; i < chart->count; i++) {
        lines += is_shown(chart, i);
        chart->longest = max_i64(chart->longest, chart->bars[i].attempts);
    }
    return lines <= (chart->longest < TELLING_COUNT ? FEW_LINES : MAX_LINES);
}

static void fill_finest(const struct report *report, struct chart *chart)
{
    static const int64_t steps_s[] = {1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800};
    for (size_t i = 0; i < COUNT_OF(steps_s); i++)
        if (fill(report, steps_s[i] * MS_PER_S, chart))
            return;
    const int64_t hours =
        (report->span.to_ms - report->span.from_ms) / (MAX_LINES - 2) / MS_PER_HOUR + 1;
    fill(report, hours * MS_PER_HOUR, chart);
}

/* Anything at all gets a mark. */
static void draw(FILE *out, char mark, int64_t count, int64_t longest)
{
    for (int64_t i = 0; i * longest < count * BAR_WIDTH; i++)
        fputc(mark, out);
}

void report_write_chart(const struct report *report)
{
    struct chart chart;
    fill_finest(report, &chart);

    FILE *out = report->out;
    fprintf(out, "Attempts every %s in the %s that were hit; `x` is a 429 and `#` any other.\n\n",
            duration_exact(chart.step_ms).text,
            report->incident->spaces.list.count ? "spaces" : "projects");
    fputs("```text\nup to     sent   429s  waiting\n", out);
    for (size_t i = 0; i < chart.count; i++) {
        const struct bar *bar = &chart.bars[i];
        if (!is_shown(&chart, i))
            continue;
        fprintf(out, "%s %5" PRId64 " %6" PRId64 " %8s%s",
                report_time(chart.from_ms + (int64_t)(i + 1) * chart.step_ms).text, bar->attempts,
                bar->http_429,
                report->unchanged.from_logs ? "-" : phrase_of("%" PRId64, bar->waiting).text,
                bar->attempts ? "  " : "");
        draw(out, '#', bar->attempts - bar->http_429, chart.longest);
        draw(out, 'x', min_i64(bar->http_429, bar->attempts), chart.longest);
        fputc('\n', out);
    }
    fputs("```\n", out);
}
