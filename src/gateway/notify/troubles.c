#include "gateway/notify/troubles.h"

#include "base/clock.h"
#include "gateway/notify/plain_text.h"

#include <stdlib.h>

enum {
    MAX_TROUBLES = 1000,
    NOTICE_SPACING_MS = MS_PER_MINUTE,
    /* A trouble that comes back within the memory must stay away for longer each time. */
    MEMORY_MS = MS_PER_HOUR,
    FIRST_CALM_MS = 5 * MS_PER_MINUTE,
    /* The record has had this long to show the last sighting. */
    REVIEW_AFTER_MS = 3000,
    MAX_REVIEWS = 50,
    MAX_LABEL_BYTES = 90,
    /* The rest of a notice is for the pages. */
    MAX_LINES_BYTES = 1200,
};

struct trouble {
    struct target target;
    char *title, *culprit;
    struct sentence what;
    bool is_present;
    bool is_told; /* the reader has heard of the trouble, and not of its end */
    bool is_new;  /* the reader has yet to hear of the trouble */
    int64_t untold_calls;
    int64_t seen_ms, ended_ms, told_ms;
    int64_t repeat_ms; /* from `told_ms` until more calls are news */
    int64_t calm_ms;   /* from `ended_ms` until the end is news */
};

static void trouble_free(void *value)
{
    struct trouble *trouble = value;
    free(trouble->title);
    free(trouble->culprit);
    free(trouble);
}

static void take_out(struct troubles *troubles, const struct trouble *trouble)
{
    map_remove(&troubles->by_target, trouble->target.name, strlen(trouble->target.name));
}

static int64_t doubled_ms(int64_t last_ms, int64_t first_ms)
{
    return last_ms ? min_i64(2 * last_ms, MEMORY_MS) : first_ms;
}

static char *title_of(const struct sighting *sighting)
{
    if (target_kind(&sighting->target) == TARGET_ALL)
        return mem_text("");
    if (!sighting->label)
        return mem_format("%s: ", sighting->target.name);
    char *label = plain_text_line(sighting->label);
    char *title = mem_format("%.*s (%s): ", (int)text_cut(label, MAX_LABEL_BYTES), label,
                             sighting->target.name);
    free(label);
    return title;
}

static void begin(struct trouble *trouble, const struct sighting *sighting, bool end_is_news)
{
    if (end_is_news && !trouble->is_told && !trouble->is_new && trouble->told_ms)
        trouble->calm_ms = doubled_ms(trouble->calm_ms, FIRST_CALM_MS);
    trouble->is_new = !trouble->is_told;
    trouble->is_present = true;
    free(trouble->title);
    trouble->title = title_of(sighting);
}

void troubles_see(struct troubles *troubles, const struct sighting *sighting, int64_t now_ms)
{
    struct trouble *trouble = map_get_text(&troubles->by_target, sighting->target.name);
    if (!trouble && map_count(&troubles->by_target) == MAX_TROUBLES) {
        troubles->untracked_calls += sighting->calls;
        return;
    }
    if (!trouble) {
        trouble = mem_zeroed(sizeof *trouble);
        trouble->target = sighting->target;
        map_put_text(&troubles->by_target, trouble->target.name, trouble);
    }
    if (!trouble->is_present)
        begin(trouble, sighting, troubles->words->end != NULL);
    free(trouble->culprit);
    trouble->culprit = mem_text(sighting->culprit ? sighting->culprit : "");
    trouble->what = sighting->what;
    trouble->untold_calls += sighting->calls;
    trouble->seen_ms = now_ms;
}

void troubles_resume(struct troubles *troubles, const struct sighting *sighting, int64_t now_ms)
{
    if (map_get_text(&troubles->by_target, sighting->target.name))
        return;
    troubles_see(troubles, sighting, now_ms);
    struct trouble *trouble = map_get_text(&troubles->by_target, sighting->target.name);
    if (trouble) {
        trouble->is_told = true;
        trouble->is_new = false;
    }
}

static void end(struct trouble *trouble, int64_t now_ms)
{
    if (trouble->is_present)
        trouble->ended_ms = now_ms;
    trouble->is_present = false;
}

void troubles_end(struct troubles *troubles, const struct target *target, const char *culprit,
                  int64_t now_ms)
{
    struct trouble *trouble = map_get_text(&troubles->by_target, target->name);
    if (trouble && (!culprit || strcmp(culprit, trouble->culprit) == 0))
        end(trouble, now_ms);
}

void troubles_end_unseen(struct troubles *troubles, int64_t now_ms)
{
    struct trouble *trouble;
    MAP_EACH (trouble, &troubles->by_target)
        if (trouble->seen_ms < now_ms)
            end(trouble, now_ms);
}

void troubles_review(struct troubles *troubles,
                     bool (*has_ended)(void *context, const struct target *target), void *context,
                     int64_t now_ms)
{
    for (size_t i = 0; i < MAX_REVIEWS && i < map_count(&troubles->by_target); i++) {
        struct trouble *trouble = map_step(&(struct map_entry *){troubles->by_target.entries});
        take_out(troubles, trouble);
        map_put_text(&troubles->by_target, trouble->target.name, trouble);
        if (trouble->is_present && now_ms - trouble->seen_ms >= REVIEW_AFTER_MS &&
            has_ended(context, &trouble->target))
            end(trouble, now_ms);
    }
}

static bool is_over(const struct trouble *trouble, int64_t now_ms)
{
    return !trouble->is_present && now_ms - trouble->ended_ms >= trouble->calm_ms;
}

static bool is_news(const struct trouble *trouble, bool is_last, int64_t now_ms)
{
    const bool may_repeat = is_last || now_ms - trouble->told_ms >= trouble->repeat_ms;
    return trouble->is_new || (trouble->untold_calls && may_repeat) ||
           (trouble->is_told && is_over(trouble, now_ms));
}

/* Also forgets the troubles whose end was told long ago. */
static bool has_news(struct troubles *troubles, bool is_last, int64_t now_ms)
{
    bool any = troubles->quotes.count || troubles->untracked_calls;
    struct trouble *trouble;
    MAP_EACH (trouble, &troubles->by_target) {
        any |= is_news(trouble, is_last, now_ms);
        if (!trouble->is_told && !trouble->is_new && now_ms - trouble->told_ms >= MEMORY_MS) {
            take_out(troubles, trouble);
            trouble_free(trouble);
        }
    }
    return any;
}

struct bulletin_draft {
    const struct trouble_words *words;
    FILE *lines;
    int64_t left_out, left_out_calls;
    bool tells_trouble, alarms;
    int64_t now_ms;
};

static void write_line(struct bulletin_draft *draft, const struct trouble *trouble,
                       bool tells_trouble, bool tells_end)
{
    if (ftell(draft->lines) > MAX_LINES_BYTES) {
        draft->left_out++;
        draft->left_out_calls += trouble->untold_calls;
        return;
    }
    fprintf(draft->lines, "\n%s", trouble->title);
    if (tells_end)
        fprintf(draft->lines, "%s.%s", draft->words->end, tells_trouble ? " Earlier: " : "");
    if (trouble->untold_calls && draft->words->counted)
        fprintf(draft->lines, "%s %s%s ", count_of(trouble->untold_calls, "call").text,
                draft->words->counted, trouble->untold_calls > 1 ? ". Last cause:" : ":");
    if (tells_trouble)
        fputs(trouble->what.text, draft->lines);
}

static void tell(struct bulletin_draft *draft, struct trouble *trouble)
{
    const bool tells_trouble = trouble->is_new || trouble->untold_calls;
    const bool ends = (tells_trouble || trouble->is_told) && is_over(trouble, draft->now_ms);
    if (!tells_trouble && !ends)
        return;
    write_line(draft, trouble, tells_trouble, ends && draft->words->end);
    draft->tells_trouble |= tells_trouble;
    draft->alarms |= !ends;
    trouble->repeat_ms = ends ? 0 : doubled_ms(trouble->repeat_ms, NOTICE_SPACING_MS);
    trouble->is_told = !ends;
    trouble->is_new = false;
    trouble->untold_calls = 0;
    trouble->told_ms = draft->now_ms;
}

static struct bulletin compose(struct troubles *troubles, int64_t now_ms)
{
    char *lines;
    size_t size;
    const bool has_more = troubles->quotes.count || troubles->untracked_calls;
    struct bulletin_draft draft = {.words = troubles->words,
                                   .lines = mem_checked(open_memstream(&lines, &size)),
                                   .left_out_calls = troubles->untracked_calls,
                                   .tells_trouble = has_more,
                                   .alarms = has_more,
                                   .now_ms = now_ms};
    /* What is still wrong comes first, since there may be no room for all. */
    struct trouble *trouble;
    MAP_EACH (trouble, &troubles->by_target)
        if (trouble->is_present)
            tell(&draft, trouble);
    MAP_EACH (trouble, &troubles->by_target)
        if (!trouble->is_present)
            tell(&draft, trouble);
    if (draft.left_out || draft.left_out_calls) {
        fprintf(draft.lines, "\nLikewise in %s%s", troubles->untracked_calls ? "over " : "",
                count_of(draft.left_out, "more space").text);
        if (draft.left_out_calls && draft.words->counted)
            fprintf(draft.lines, ", where %s %s", count_of(draft.left_out_calls, "call").text,
                    draft.words->counted);
        fputs(". See `chatquota status`.", draft.lines);
    }
    const char *heading = draft.tells_trouble ? draft.words->heading : draft.words->end_heading;
    const size_t used_bytes = strlen(heading) + (size_t)ftell(draft.lines);
    quotes_write(&troubles->quotes, MAX_NOTICE_BYTES - NOTICE_LEAD_BYTES - used_bytes, draft.lines);
    fclose(draft.lines);
    const struct bulletin bulletin = {mem_format("%s%s", heading, lines), draft.alarms};
    free(lines);
    return bulletin;
}

struct bulletin troubles_tell(struct troubles *troubles, bool is_last, int64_t now_ms)
{
    if (!has_news(troubles, is_last, now_ms)) {
        troubles->news_from_ms = 0;
        return (struct bulletin){0};
    }
    if (!troubles->news_from_ms)
        troubles->news_from_ms = now_ms;
    if (!is_last &&
        now_ms < max_i64(troubles->earliest_ms, troubles->news_from_ms + troubles->gather_ms))
        return (struct bulletin){0};

    const struct bulletin bulletin = compose(troubles, now_ms);
    quotes_clear(&troubles->quotes);
    troubles->untracked_calls = troubles->news_from_ms = 0;
    troubles->earliest_ms = now_ms + NOTICE_SPACING_MS;
    return bulletin;
}

void troubles_clear(struct troubles *troubles)
{
    map_clear(&troubles->by_target, trouble_free);
    quotes_clear(&troubles->quotes);
    troubles->untracked_calls = 0;
}
