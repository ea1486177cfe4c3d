#include "report/page.h"

#include "base/timestamp.h"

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
