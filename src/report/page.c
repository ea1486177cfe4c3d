#include "report/page.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct phrase page_plain_duration(int64_t duration_ms)
{
    static const struct {
        char letter;
        const char *noun;
    } units[] = {{'d', "day"}, {'h', "hour"}, {'m', "minute"}, {'s', "second"}};
    const struct phrase brief = duration_brief(duration_ms);
    struct phrase words = {""};
    const char *at = brief.text;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const int digits = (int)strspn(at, "0123456789.");
        if (at[digits] != units[i].letter)
            continue;
        words = phrase_of("%s%s%.*s %s%s", words.text, *words.text ? " " : "", digits, at,
                          units[i].noun, digits == 1 && *at == '1' ? "" : "s");
        at += digits + 1;
    }
    return words;
}

const struct impacts *page_places_hit(const struct incident *incident)
{
    return incident->spaces.list.count ? &incident->spaces : &incident->projects;
}

bool page_covers(const struct report_page *page, const struct incident *incident)
{
    return incident->end_ms >= page->span.from_ms && incident->waited_from_ms <= page->span.to_ms;
}

struct block *page_add(const struct report_page *page, enum block_kind kind)
{
    return document_add(page->document, kind);
}

void page_add_heading(const struct report_page *page, const char *title)
{
    block_text(page_add(page, BLOCK_HEADING), title);
}

void page_write_flag(struct block *block, const char *name, const char *value, const char *stand_in)
{
    /* No quoting keeps a backtick or a control character inside Markdown's code. */
    char *inert = text_inert(value);
    const bool is_safe = strcmp(inert, value) == 0 && !strchr(inert, '`');
    const char *shown = is_safe ? inert : stand_in, *quote = "";
    for (const char *at = shown; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("/._-", *at))
            quote = "'";
    block_code(block, " --%s %s", name, quote);
    for (const char *at = shown; *at;) {
        const int length = (int)strcspn(at, "'");
        block_code(block, "%.*s%s", length, at, at[length] ? "'\\''" : "");
        at += length + (at[length] != '\0');
    }
    block_code(block, "%s", quote);
    free(inert);
}

void page_write_db_flag(const struct report_page *page, struct block *block)
{
    if (page->db_path)
        page_write_flag(block, "db", page->db_path, "FILE");
}

void page_write_prose(const struct report_page *page, struct block *block, const char *prose)
{
    for (const char *command; (command = strstr(prose, "`chatquota "));) {
        const char *end = strchrnul(command + 1, '`');
        block_say(block, "%.*s", (int)(end - prose), prose);
        page_write_db_flag(page, block);
        prose = end + (*end != '\0');
    }
    block_say(block, "%s", prose);
}

struct sentence page_title_of(const struct report_page *page, const struct target *target)
{
    const char *label = model_label(page->model, page->then, target);
    return label ? sentence_of("%s (%s)", label, target->name) : sentence_of("%s", target->name);
}

void page_write_target(const struct report_page *page, struct block *block,
                       const struct target *target)
{
    block_text(block, page_title_of(page, target).text);
}

void page_write_places(const struct report_page *page, struct block *block,
                       const struct impacts *hit)
{
    page_write_target(page, block, &hit->list.items[0].target);
    if (hit->list.count == 2)
        page_write_target(page, block_say(block, " and "), &hit->list.items[1].target);
    else if (hit->list.count > 2)
        block_say(block, " and %zu more", hit->list.count - 1);
}

void page_write_scope(const struct report_page *page, struct block *block)
{
    if (target_kind(&page->target) == TARGET_ALL)
        block_say(block, "all spaces");
    else
        page_write_target(page, block, &page->target);
}

struct figures page_figures(const struct report_page *page, bool by_space,
                            const struct whatif *whatif, enum side side)
{
    if (!by_space)
        return whatif->comparison.totals[side];
    struct figures sum = {0};
    for (size_t i = 0; i < page->hit->list.count; i++) {
        const struct compared *row =
            map_get_text(&whatif->comparison.by_name, page->hit->list.items[i].target.name);
        if (row) {
            sum.calls += row->sides[side].calls;
            sum.drain_ms = max_i64(sum.drain_ms, row->sides[side].drain_ms);
            sum.delivered += row->sides[side].delivered;
            sum.total_wait_ms += row->sides[side].total_wait_ms;
            sum.http_429 += row->sides[side].http_429;
            sum.max_wait_ms = max_i64(sum.max_wait_ms, row->sides[side].max_wait_ms);
        }
    }
    return sum;
}

void page_write_figures_scope(const struct report_page *page, bool by_space)
{
    struct block *scope = block_say(page_add(page, BLOCK_PARAGRAPH), "These figures are for ");
    if (by_space)
        page_write_places(page, scope, page->hit);
    else
        page_write_scope(page, scope);
    block_say(scope, ", from %s to %s.", report_time(page->span.from_ms).text,
              report_time(page->span.to_ms).text);
}
