#include "report/advice.h"

#include "base/timestamp.h"
#include "report/cures.h"
#include "report/flooder.h"
#include "report/unmerged.h"

#include <inttypes.h>
#include <stdlib.h>

/* About as long as Google's more patient clients wait. */
#define LONGER_HOLD "55s"
/* A digest every ten seconds. */
#define FLOODER_RATE "6/min"
#define SHARE_OF_HIDDEN_LIMIT 0.9

enum {
    /* With more late spaces than this, merging is tried for all. */
    MAX_MERGES_NAMED = 5,
    /* A call that is saved counts for this many that are spared a long wait. */
    WORTH_OF_DELIVERY = 3,
};

enum trial_use {
    USE_ALWAYS_SHOWN,
    USE_IF_IT_HELPS, /* its row alone would read as a suggestion */
    USE_TO_COMPARE,  /* shown, and never suggested */
};

/* A what-if that is worth trying. It has no title if it is not. */
struct trial {
    const char *title;
    const char *advice; /* what to do if it helps, or NULL */
    enum trial_use use;
    struct timeline timeline;
    struct controls controls;
    struct sentences settings; /* as --set takes them */
    struct whatif whatif;
    double gain; /* once it has run */
};

static void try_setting(struct trial *trial, const char *name, const char *value)
{
    *ARRAY_PUSH(&trial->settings) = mem_format("%s=%s", name, value);
    PERIOD_EACH (period, &trial->timeline)
        config_set(period->tried, name, value, &(struct error){""});
}

static bool has_ending(const struct incident *incident, bool (*matches)(const struct ending *))
{
    for (size_t i = 0; i < incident->endings.count; i++)
        if (matches(&incident->endings.items[i].ending))
            return true;
    return false;
}

static bool depends_on_pacing(const struct ending *ending)
{
    return ending->reason != END_REJECTED && ending->reason != END_UNREADABLE &&
           ending->reason != END_NO_KEY && ending->cause != CAUSE_GATEWAY_DOWN;
}

static bool was_given_up(const struct ending *ending)
{
    return ending->cause == CAUSE_FAILED_CALLS &&
           (ending->reason == END_NONE || ending->reason == END_EXPIRED ||
            ending->reason == END_EXHAUSTED);
}

/* 0 unless it is among the worst hit. */
static int64_t http_429_of(const struct impacts *impacts, const struct target *target)
{
    for (size_t i = 0; i < impacts->list.count && i < PAGE_MAX_ROWS; i++)
        if (target_equals(&impacts->list.items[i].target, target))
            return impacts->list.items[i].http_429;
    return 0;
}

/* At the limit itself, the network's jitter would still cost 429s. */
static struct phrase just_under(struct rate limit)
{
    const double per_min = rate_per_s(limit) * 60 * SHARE_OF_HIDDEN_LIMIT;
    return phrase_of(per_min < 10 ? "%.2g/min" : "%.0f/min", per_min);
}

static void plan_throttles(const struct report_page *page, struct trial *trial)
{
    const struct incident *incident = page->incident;
    int64_t covered = 0;
    struct error repeated;
    for (size_t i = 0; i < page->unchanged.obstacles.list.count; i++) {
        const struct obstacle *obstacle = &page->unchanged.obstacles.list.items[i];
        const int64_t http_429 = http_429_of(&incident->spaces, &obstacle->target) +
                                 http_429_of(&incident->projects, &obstacle->target);
        if (obstacle->allowed.count && http_429 &&
            whatif_add_throttle(&trial->controls, &obstacle->target,
                                just_under(obstacle->allowed).text, &repeated))
            covered += http_429;
    }
    if (4 * covered > incident->total.http_429)
        trial->title = "A throttle just under the hidden limit";
}

static void plan_longer_hold(const struct report_page *page, struct trial *trial)
{
    if (!has_ending(page->incident, was_given_up))
        return;
    try_setting(trial, "gateway.hold", LONGER_HOLD);
    PERIOD_EACH (period, &trial->timeline)
        if (period->tried->gateway.hold_ms > period->then->gateway.hold_ms)
            trial->title = "Holding relayed calls for " LONGER_HOLD;
}

static int64_t simulated_max_wait_ms(const struct report_page *page, const struct target *space)
{
    const struct compared *row = map_get_text(&page->unchanged.comparison.by_name, space->name);
    return row ? row->sides[SIDE_SIMULATED].max_wait_ms : 0;
}

/* All but the last are in order. */
static void put_longest_wait_first(const struct report_page *page, struct controls *merges)
{
    struct control *items = merges->list.items;
    for (size_t i = merges->list.count - 1;
         i > 0 && simulated_max_wait_ms(page, &items[i].target) >
                      simulated_max_wait_ms(page, &items[i - 1].target);
         i--) {
        const struct control moved = items[i];
        items[i] = items[i - 1];
        items[i - 1] = moved;
    }
}

static bool is_late_unchanged(const struct report_page *page, const struct target *space)
{
    return simulated_max_wait_ms(page, space) > model_late_after_ms(page->model, page->then);
}

/* Whether the setting holds merging back for longer than the default, in a space that was late. */
static bool delays_merging(const struct report_page *page, const struct config_entry *entry,
                           int64_t default_ms)
{
    int64_t after_ms = NEVER;
    if (!setting_is_merge_after(entry) ||
        (duration_parse(entry->value, &after_ms, &(struct error){""}) && after_ms <= default_ms))
        return false;
    const char *own_space = text_after(entry->name, "space.");
    for (size_t i = 0; i < page->incident->spaces.list.count; i++) {
        const struct target *space = &page->incident->spaces.list.items[i].target;
        const char *key = own_space ? text_after(own_space, target_bare_name(space)) : NULL;
        if (is_late_unchanged(page, space) && (!own_space || (key && *key == '.')))
            return true;
    }
    return false;
}

static void plan_default_merging(const struct report_page *page, struct trial *trial)
{
    struct config *defaults = config_new();
    const struct config_entry *standard = map_get_text(&defaults->spelled, "merge.after"), *entry;
    PERIOD_EACH (period, &trial->timeline)
        CONFIG_EACH (entry, period->then)
            if (delays_merging(page, entry, defaults->merge.after_ms) &&
                !setting_differs(entry, period->tried))
                try_setting(trial, entry->name, standard->value);
    config_free(defaults);
    trial->title = trial->settings.count ? "Merging as chatquota does by default" : NULL;
    trial->advice = "To get that, remove each setting that it names from the gateway's settings.";
    trial->use = USE_IF_IT_HELPS;
}

/* A log cannot tell whether its messages could merge, so both ends of the range are shown. */
static void plan_pacing_alone(const struct report_page *page, struct trial *trial)
{
    if (page->unchanged.from_logs && page->unchanged.comparison.totals[SIDE_SIMULATED].merged) {
        trial->title = "Pacing alone, if no message could merge";
        trial->use = USE_TO_COMPARE;
        try_setting(trial, "merge.after", "off");
    }
}

static void plan_merging(const struct report_page *page, struct trial *trial)
{
    const struct impacts *spaces = &page->incident->spaces;
    trial->use = USE_IF_IT_HELPS;
    struct error never;
    for (size_t i = 0; i < spaces->list.count; i++) {
        if (!is_late_unchanged(page, &spaces->list.items[i].target))
            continue;
        trial->title = "Merging the waiting messages";
        if (trial->controls.list.count == MAX_MERGES_NAMED) {
            trial->controls.list.count = 0;
            whatif_add_merge(&trial->controls, &page->incident->total.target, &never);
            return;
        }
        whatif_add_merge(&trial->controls, &spaces->list.items[i].target, &never);
        put_longest_wait_first(page, &trial->controls);
    }
}

static void plan_sender_throttle(const struct report_page *page, struct trial *trial)
{
    struct control control = {.action = CONTROL_THROTTLE, .rate = {FLOODER_RATE}};
    const struct impacts *spaces = &page->incident->spaces;
    if (!spaces->list.count || !flooder_find(page, spaces->list.items, &control.sender))
        return;
    control.target = spaces->list.items[0].target;
    trial->title = "Throttling the sender that flooded";
    trial->use = USE_IF_IT_HELPS;
    struct error never;
    whatif_add_control(&trial->controls, &control, &never);
    /* A throttled sender's backlog merges by itself only where merging is on. */
    struct place place = {"", ""};
    TEXT_COPY(place.space, target_bare_name(&control.target));
    if (config_at(page->then, &place).merge_after_ms == NEVER)
        whatif_add_control(&trial->controls,
                           &(struct control){.target = control.target,
                                             .sender = control.sender,
                                             .action = CONTROL_MERGE},
                           &never);
}

/* Trials are judged and shown by these alone, so that what else went on has no say. */
static struct figures figures_of_hit(const struct report_page *page, const struct whatif *whatif,
                                     enum side side)
{
    return page_figures(page, page->hit == &page->incident->spaces, whatif, side);
}

/* By enough to be worth a change. */
static bool is_better(struct figures a, struct figures b)
{
    if (a.delivered != b.delivered)
        return a.delivered > b.delivered;
    return 4 * a.http_429 < 3 * b.http_429 || 2 * a.max_wait_ms < b.max_wait_ms;
}

/* Roughly how many calls fare better, so that deliveries, waits and 429s can be added up. */
static double gain_of(const struct report_page *page, const struct whatif *whatif)
{
    const struct figures was = figures_of_hit(page, &page->unchanged, SIDE_SIMULATED),
                         would = figures_of_hit(page, whatif, SIDE_SIMULATED);
    const int64_t calls = max_i64(was.calls, 1);
    const int64_t long_wait_ms =
        max_i64(was.total_wait_ms / calls, model_late_after_ms(page->model, page->then));
    return (double)(WORTH_OF_DELIVERY * (would.delivered - was.delivered)) +
           (double)(was.total_wait_ms - would.total_wait_ms) / (double)max_i64(long_wait_ms, 1) +
           (double)(was.http_429 - would.http_429) * (double)calls /
               (double)max_i64(was.http_429, calls);
}

static int compare_most_gain_first(const void *left, const void *right)
{
    const struct trial *a = left, *b = right;
    return (a->gain < b->gain) - (a->gain > b->gain);
}

/* Nobody should be told to merge a space where that changed nothing. */
static void drop_idle_merges(const struct report_page *page, struct trial *trial)
{
    size_t kept = 0;
    for (size_t i = 0; i < trial->controls.list.count; i++) {
        const struct control *control = &trial->controls.list.items[i];
        const struct compared *was =
            map_get_text(&page->unchanged.comparison.by_name, control->target.name);
        const struct compared *would =
            map_get_text(&trial->whatif.comparison.by_name, control->target.name);
        if (control->action != CONTROL_MERGE || control->sender.text[0] || !was || !would ||
            figures_differ(&was->sides[SIDE_SIMULATED], &would->sides[SIDE_SIMULATED]))
            trial->controls.list.items[kept++] = *control;
    }
    if (kept)
        trial->controls.list.count = kept;
}

static void write_row(const struct report_page *page, struct block *table, const char *title,
                      const struct whatif *whatif, enum side side)
{
    const struct figures figures = figures_of_hit(page, whatif, side);
    const bool has_waits = side == SIDE_SIMULATED || !whatif->from_logs;
    block_text(table, title);
    block_cell(table, "%" PRId64 " of %" PRId64, figures.delivered, figures.calls);
    block_count(table, figures.http_429);
    block_text(table, has_waits ? duration_brief(figures.max_wait_ms).text : "unknown");
    block_text(table, has_waits ? duration_brief(figures.drain_ms).text : "unknown");
}

/* The first gain that is written is the remedy. */
static void write_gain(const struct report_page *page, const char *title,
                       const struct whatif *whatif, struct sentence *remedy)
{
    const struct figures figures = figures_of_hit(page, whatif, SIDE_SIMULATED);
    const struct phrase calls = count_of(figures.calls, "call"),
                        wait = duration_brief(figures.max_wait_ms);
    block_say(page_add(page, BLOCK_PARAGRAPH),
              "%s would have delivered %" PRId64 " of %s, with %s and waits of up to %s.", title,
              figures.delivered, calls.text,
              figures.http_429 ? count_of(figures.http_429, "429").text : "no 429", wait.text);
    if (!*remedy->text)
        *remedy = sentence_of("%s would help most: by estimate, %" PRId64
                              " of %s would have arrived, with waits of up to %s.",
                              title, figures.delivered, calls.text,
                              page_plain_duration(figures.max_wait_ms).text);
}

static void write_sender_flag(struct block *block, const struct control *control)
{
    if (control->sender.text[0])
        page_write_flag(block, "sender", control->sender.text, "SENDER");
}

/* Merges are for one space each, as a storm comes. A sender's controls go together. */
static void write_control_commands(const struct report_page *page, const struct controls *controls)
{
    struct block *block = block_say(page_add(page, BLOCK_PARAGRAPH), "In a storm, run ");
    for (size_t i = 0; i < controls->list.count; i++) {
        const struct control *control = &controls->list.items[i];
        if (i)
            block_text(block, control->sender.text[0] ? " and " : " or ");
        block_code(block, "chatquota %s %s%s%s", control_action_name(control->action),
                   control->target.name, *control->rate.text ? " " : "", control->rate.text);
        write_sender_flag(block, control);
        if (!page->unchanged.from_logs) /* no gateway runs on an import */
            page_write_db_flag(page, block);
    }
    block_say(block, ".");
}

static void write_command(const struct report_page *page, const struct trial *trial)
{
    struct block *command = page_add(page, BLOCK_COMMAND);
    if (*page->incident->id.text)
        block_code(command, "chatquota whatif %s", page->incident->id.text);
    else
        block_code(command, "chatquota whatif --from %s --to %s",
                   timestamp_utc(page->span.from_ms).text, timestamp_utc(page->span.to_ms).text);
    for (size_t i = 0; i < trial->settings.count; i++)
        block_code(command, " --set %s", trial->settings.items[i]);
    for (size_t i = 0; i < trial->controls.list.count; i++) {
        const struct control *control = &trial->controls.list.items[i];
        block_code(command, " --%s %s%s%s", control_action_name(control->action),
                   control->target.name, *control->rate.text ? "=" : "", control->rate.text);
    }
    const struct control *first = trial->controls.list.count ? trial->controls.list.items : NULL;
    if (first)
        write_sender_flag(command, first);
    page_write_db_flag(page, command);
    if (trial->advice)
        block_text(page_add(page, BLOCK_PARAGRAPH), trial->advice);
    if (first && (first->action == CONTROL_MERGE || first->sender.text[0]))
        write_control_commands(page, &trial->controls);
}

static bool helps(const struct report_page *page, const struct trial *trial)
{
    return trial->title && trial->use != USE_TO_COMPARE &&
           is_better(figures_of_hit(page, &trial->whatif, SIDE_SIMULATED),
                     figures_of_hit(page, &page->unchanged, SIDE_SIMULATED));
}

static void write_table(const struct report_page *page, const struct trial *trials, size_t count)
{
    const struct whatif *unchanged = &page->unchanged;
    page_write_figures_scope(page, page->hit == &page->incident->spaces);
    struct block *table =
        document_add_table(page->document, (const char *[]){"", "delivered", "429s", "longest wait",
                                                            "time to drain", NULL});
    write_row(page, table, "As recorded", unchanged, SIDE_RECORDED);
    write_row(page, table,
              unchanged->from_logs ? "chatquota as installed" : "Simulated, with no change",
              unchanged, SIDE_SIMULATED);
    for (const struct trial *trial = trials; trial < trials + count; trial++)
        if (trial->use == USE_IF_IT_HELPS ? helps(page, trial) : trial->title != NULL)
            write_row(page, table, trial->title, &trial->whatif, SIDE_SIMULATED);
}

static void write_trials(const struct report_page *page, const struct trial *trials, size_t count,
                         struct sentence *remedy)
{
    const struct whatif *unchanged = &page->unchanged, *best = NULL;
    page_add_heading(page, "What the what-if suggests");
    write_table(page, trials, count);
    if (unchanged->from_logs && is_better(figures_of_hit(page, unchanged, SIDE_SIMULATED),
                                          figures_of_hit(page, unchanged, SIDE_RECORDED)))
        write_gain(page, "Sending through chatquota", unchanged, remedy);
    for (const struct trial *trial = trials; trial < trials + count; trial++) {
        if (helps(page, trial)) {
            write_gain(page, trial->title, &trial->whatif, remedy);
            write_command(page, trial);
            best = best ? best : &trial->whatif;
        }
    }
    const struct sentence cure = report_write_unmerged(page);
    if (!*remedy->text)
        *remedy = cure;
    if (!best) {
        block_say(page_add(page, BLOCK_PARAGRAPH), "%sTo try other settings:",
                  *remedy->text ? "" : "Nothing that was tried would have done better. ");
        write_command(page, &(struct trial){0});
    }
    const struct sentences *assumptions = &(best ? best : unchanged)->assumptions;
    block_say(page_add(page, BLOCK_PARAGRAPH), "This is an estimate. It assumes:");
    for (size_t i = 0; i < assumptions->count; i++)
        block_text(page_add(page, BLOCK_ITEM), assumptions->items[i]);
}

static bool try_what_ifs(const struct report_page *page, struct sentence *remedy,
                         struct error *error)
{
    static void (*const plans[])(const struct report_page *, struct trial *) = {
        plan_pacing_alone,    plan_throttles, plan_longer_hold,
        plan_default_merging, plan_merging,   plan_sender_throttle};
    struct trial trials[COUNT_OF(plans)] = {0};
    bool ran = true;
    for (size_t i = 0; i < COUNT_OF(trials) && ran; i++) {
        struct trial *trial = &trials[i];
        timeline_read(model_store(page->model), page->span, &trial->timeline);
        plans[i](page, trial);
        if (!trial->title)
            continue;
        struct whatif_question question = page->question;
        question.timeline = &trial->timeline;
        question.extra = &trial->controls;
        ran = whatif_run(page->model, &question, &trial->whatif, error);
        trial->gain = gain_of(page, &trial->whatif);
        drop_idle_merges(page, trial);
    }
    qsort(trials, COUNT_OF(trials), sizeof *trials, compare_most_gain_first);
    if (ran)
        write_trials(page, trials, COUNT_OF(trials), remedy);
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        whatif_release(&trials[i].whatif);
        free(trials[i].controls.list.items);
        sentences_release(&trials[i].settings);
        timeline_release(&trials[i].timeline);
    }
    return ran;
}

bool report_write_advice(const struct report_page *page, struct sentence *remedy,
                         struct error *error)
{
    const struct incident *incident = page->incident;
    /* The what-if's gateway stays up, so it cannot speak for one that did not. */
    const bool only_downtime = incident->cause == CAUSE_GATEWAY_DOWN && *incident->id.text;
    report_write_cures(page);
    return only_downtime || !has_ending(incident, depends_on_pacing) ||
           try_what_ifs(page, remedy, error);
}
