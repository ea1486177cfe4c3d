#include "report/page.h"

#include "base/timestamp.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct phrase page_time(int64_t at_ms)
{
    return phrase_of("%.8s", strchr(timestamp_utc(at_ms).text, 'T') + 1);
}

struct phrase page_date_and_time(int64_t at_ms)
{
    return phrase_of("%.10s %s", timestamp_utc(at_ms).text, page_time(at_ms).text);
}

const struct impacts *page_places_hit(const struct incident *incident)
{
    return incident->spaces.list.count ? &incident->spaces : &incident->projects;
}

bool page_covers(const struct report_page *page, const struct incident *incident)
{
    return incident->end_ms >= page->span.from_ms && incident->start_ms <= page->span.to_ms;
}

void page_write_flag(const struct report_page *page, const char *name, const char *value,
                     const char *stand_in)
{
    /* No quoting keeps a backtick or a control character inside Markdown's code. */
    char *inert = text_inert(value);
    const bool is_safe = strcmp(inert, value) == 0 && !strchr(inert, '`');
    const char *shown = is_safe ? inert : stand_in, *quote = "";
    for (const char *at = shown; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("/._-", *at))
            quote = "'";
    fprintf(page->out, " --%s %s", name, quote);
    for (const char *at = shown; *at; at++)
        if (*at == '\'')
            fputs("'\\''", page->out);
        else
            fputc(*at, page->out);
    fputs(quote, page->out);
    free(inert);
}

void page_write_db_flag(const struct report_page *page)
{
    if (page->db_path)
        page_write_flag(page, "db", page->db_path, "FILE");
}

void page_write_prose(const struct report_page *page, const char *prose)
{
    for (const char *command; (command = strstr(prose, "`chatquota "));) {
        const char *end = strchrnul(command + 1, '`');
        fwrite(prose, 1, (size_t)(end - prose), page->out);
        page_write_db_flag(page);
        prose = end;
    }
    fputs(prose, page->out);
}

void page_write_heading(const struct report_page *page, const char *title)
{
    fprintf(page->out, "\n## %s\n\n", title);
}

void page_write_text(const struct report_page *page, const char *text)
{
    FILE *out = page->out;
    char *inert = text_inert(text);
    for (const char *at = inert; *at; at++) {
        /* Bare URLs and addresses would become links. */
        const bool links = text_after(at, "://") || (at - inert >= 3 && text_after(at - 3, "www."));
        if (*at == '<' || *at == '>' || *at == '&')
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
        else if (links || strchr("\\`*_[]|~#!@$", *at))
            fprintf(out, "\\%c", *at);
        else
            fputc(*at, out);
    }
    free(inert);
}

void page_write_target(const struct report_page *page, const struct target *target)
{
    const char *label = model_label(page->model, page->then, target);
    if (label) {
        page_write_text(page, label);
        fputs(" (", page->out);
    }
    page_write_text(page, target->name);
    fputs(label ? ")" : "", page->out);
}

void page_write_places(const struct report_page *page, const struct impacts *hit)
{
    page_write_target(page, &hit->list.items[0].target);
    if (hit->list.count > 1)
        fprintf(page->out, " and %zu more", hit->list.count - 1);
}
