#include "report/svg.h"

#include "base/clock.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdlib.h>

/* Widths are percentages and heights are pixels, so that labels keep their size on a phone. */
enum {
    TOP_PX = 36,
    PLOT_PX = 130,
    FLAT_PLOT_PX = 10,
    BOTTOM_PX = 20,
    /* Actions that are closer than this share a label. */
    LABEL_PERCENT = 8,
};

struct svg_curve {
    const char *style, *name;
    double values[CHART_MAX_BARS];
};

/* An operator's action, and its number in the report's list. */
struct svg_mark {
    int64_t at_ms;
    size_t number;
};

struct svg_frame {
    FILE *out;
    const struct report_chart *chart;
    size_t first, end; /* the bars that are drawn */
    ARRAY(struct svg_mark) marks;
};

void svg_print_text(const char *text, FILE *out)
{
    char *inert = text_inert(text);
    for (const char *at = inert; *at; at++)
        if (*at == '<' || *at == '>' || *at == '&')
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
        else
            fputc(*at, out);
    free(inert);
}

static int64_t start_ms(const struct svg_frame *frame, size_t bar)
{
    return frame->chart->from_ms + (int64_t)bar * frame->chart->step_ms;
}

static double percent_at(const struct svg_frame *frame, int64_t at_ms)
{
    const int64_t from_ms = start_ms(frame, frame->first);
    return 100.0 * (double)(at_ms - from_ms) / (double)(start_ms(frame, frame->end) - from_ms);
}

static bool is_worth_drawing(const struct svg_frame *frame, size_t bar)
{
    for (size_t i = 0; i < frame->marks.count; i++)
        if (frame->marks.items[i].at_ms >= start_ms(frame, bar) &&
            frame->marks.items[i].at_ms <= start_ms(frame, bar + 1))
            return true;
    return report_bar_is_shown(frame->chart, bar);
}

/* The least of 2, 4, 6, 8, 10, 20, 40 and so on that reaches the peak. */
static int64_t scale_for(double peak)
{
    int64_t step = 2;
    while ((double)(5 * step) < peak)
        step *= 10;
    int64_t scale = step;
    while ((double)scale < peak)
        scale += step;
    return scale;
}

/* An action from before the chart is marked at its start. */
static void draw_actions(const struct svg_frame *frame, int base_px)
{
    const struct svg_mark *marks = frame->marks.items, *labelled = marks;
    const int64_t from_ms = start_ms(frame, frame->first);
    for (size_t i = 0; i < frame->marks.count; i++) {
        const double x = percent_at(frame, max_i64(marks[i].at_ms, from_ms));
        const double label_x = percent_at(frame, max_i64(labelled->at_ms, from_ms));
        fprintf(frame->out,
                "<line class=\"action\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"18\" y2=\"%d\"/>\n", x, x,
                base_px);
        if (i + 1 < frame->marks.count &&
            percent_at(frame, marks[i + 1].at_ms) < label_x + LABEL_PERCENT)
            continue;
        fprintf(frame->out, "<text x=\"%.1f%%\" y=\"14\" text-anchor=\"middle\">%zu%s</text>\n",
                label_x, labelled->number,
                &marks[i] > labelled ? phrase_of("-%zu", marks[i].number).text : "");
        labelled = &marks[i + 1];
    }
}

/* Leaves out the actions on other spaces than `shown`, if that is a space. */
static void mark_actions(struct svg_frame *frame, const struct document *document,
                         const struct target *shown)
{
    frame->marks.count = 0;
    for (size_t i = 0, number = 0; i < document->blocks.count; i++) {
        const struct block *block = document->blocks.items[i];
        if (block->kind != BLOCK_ACTION)
            continue;
        number++;
        if (target_kind(shown) != TARGET_SPACE || target_kind(&block->target) != TARGET_SPACE ||
            target_equals(&block->target, shown))
            *ARRAY_PUSH(&frame->marks) = (struct svg_mark){block->at_ms, number};
    }
}

static void draw_curve(const struct svg_frame *frame, const struct svg_curve *curve, bool from_base)
{
    fprintf(frame->out, "<path class=\"%s\" d=\"M0 %.1f", curve->style,
            from_base ? 0 : -curve->values[frame->first]);
    for (size_t i = frame->first; i < frame->end; i++)
        fprintf(frame->out, "V%.1fh1", -curve->values[i]);
    fprintf(frame->out, "%s\"/>\n", from_base ? "V0" : "");
}

static void draw_labels(const struct svg_frame *frame, int64_t scale, int base_px)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    const int64_t from_ms = start_ms(frame, frame->first),
                  length_ms = start_ms(frame, frame->end) - from_ms;
    for (int half = 0; half <= 2; half++) {
        const int64_t at_ms = from_ms + length_ms * half / 2;
        fprintf(frame->out, "<text x=\"%d%%\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", 50 * half,
                base_px + 16, anchors[half],
                length_ms > 12 * (int64_t)MS_PER_HOUR
                    ? phrase_of("%.16s", report_date_and_time(at_ms).text).text
                    : report_time(at_ms).text);
        if (half && scale)
            fprintf(frame->out, "<text x=\"0\" y=\"%d\">%" PRId64 "</text>\n",
                    base_px - PLOT_PX * half / 2 - 3, scale * half / 2);
    }
}

static void draw_key(FILE *out, const char *style, const char *name)
{
    fprintf(out,
            "<span class=\"key\"><svg width=\"22\" height=\"8\" aria-hidden=\"true\">"
            "<line class=\"%s\" x2=\"22\" y1=\"4\" y2=\"4\"/></svg> %s</span>\n",
            style, name);
}

/* The first curve is filled. */
static void draw_figure(const struct svg_frame *frame, const char *what, const char *where,
                        const struct svg_curve *curves, size_t count)
{
    FILE *out = frame->out;
    double peak = 0;
    for (const struct svg_curve *curve = curves; curve < curves + count; curve++)
        for (size_t i = frame->first; i < frame->end; i++)
            peak = curve->values[i] > peak ? curve->values[i] : peak;
    const int64_t scale = peak > 0 ? scale_for(peak) : 0;
    const int base_px = TOP_PX + (scale ? PLOT_PX : FLAT_PLOT_PX);

    fprintf(out, "<figure>\n<figcaption>%s in ", what);
    svg_print_text(where, out);
    fprintf(out, "%s</figcaption>\n", scale ? "" : ": none");
    for (size_t i = 0; count > 1 && i < count; i++)
        draw_key(out, curves[i].style, curves[i].name);
    if (frame->marks.count)
        draw_key(out, "action", "operators' actions, as numbered below");
    fprintf(out, "<svg role=\"img\" aria-label=\"%s\" width=\"100%%\" height=\"%d\">\n", what,
            base_px + BOTTOM_PX);
    for (int y = base_px; y >= TOP_PX; y -= PLOT_PX / 2)
        fprintf(out, "<line class=\"grid\" x2=\"100%%\" y1=\"%d\" y2=\"%d\"/>\n", y, y);
    if (scale) {
        fprintf(out,
                "<svg y=\"%d\" width=\"100%%\" height=\"%d\" viewBox=\"0 -%" PRId64 " %zu %" PRId64
                "\" preserveAspectRatio=\"none\">\n",
                TOP_PX, PLOT_PX, scale, frame->end - frame->first, scale);
        for (size_t i = 0; i < count; i++)
            draw_curve(frame, &curves[i], i == 0);
        fputs("</svg>\n", out);
    }
    draw_actions(frame, base_px);
    draw_labels(frame, scale, base_px);
    fputs("</svg>\n</figure>\n", out);
}

/* A reload can change the limit within the chart. */
static struct phrase limit_name(const struct svg_frame *frame)
{
    const double *limits = frame->chart->limit_per_min;
    const double first = limits[frame->first], last = limits[frame->end - 1];
    return first < last || first > last ? phrase_of("limit: %g, then %g a minute", first, last)
                                        : phrase_of("limit: %g a minute", first);
}

void svg_print_charts(const struct document *document, const struct report_chart *chart, FILE *out)
{
    struct svg_frame frame = {.out = out, .chart = chart, .end = chart->count};
    const struct target all = target_of(TARGET_ALL, "");
    mark_actions(&frame, document, &all);
    while (frame.first + 1 < frame.end && !is_worth_drawing(&frame, frame.first))
        frame.first++;
    while (frame.first + 1 < frame.end && !is_worth_drawing(&frame, frame.end - 1))
        frame.end--;

    const struct phrase limit = limit_name(&frame);
    struct svg_curve rates[] = {
        {"offered", "offered", {0}}, {"sent", "sent", {0}}, {"limit", limit.text, {0}}};
    struct svg_curve waiting = {"waiting", "", {0}}, refused = {"refused", "", {0}};
    const double bars_per_min = (double)MS_PER_MINUTE / (double)chart->step_ms;
    for (size_t i = 0; i < chart->count; i++) {
        rates[0].values[i] = (double)chart->worst[i].offered * bars_per_min;
        rates[1].values[i] = (double)chart->worst[i].attempts * bars_per_min;
        rates[2].values[i] = chart->limit_per_min[i];
        /* The greater end of the step, so that a backlog never falls before the action that ended
         * it. */
        waiting.values[i] =
            (double)max_i64(chart->bars[i].waiting, i ? chart->bars[i - 1].waiting : 0);
        refused.values[i] = (double)chart->bars[i].http_429;
    }
    mark_actions(&frame, document, &chart->worst_target);
    draw_figure(
        &frame,
        phrase_of("Calls a minute, at the pace of each %s,", duration_exact(chart->step_ms).text)
            .text,
        chart->worst_title, rates, chart->limit_per_min[0] > 0 ? 3 : 2);
    mark_actions(&frame, document, &all);
    if (chart->knows_backlog)
        draw_figure(&frame, "Calls waiting", chart->places, &waiting, 1);
    draw_figure(
        &frame,
        phrase_of("Refusals by Google (429s) every %s", duration_exact(chart->step_ms).text).text,
        chart->places, &refused, 1);
    free(frame.marks.items);
}
