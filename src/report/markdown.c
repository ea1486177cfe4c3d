#include "report/markdown.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

void markdown_write_text(FILE *out, const char *text)
{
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
