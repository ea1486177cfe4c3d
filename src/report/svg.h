/* Draws a report's charts for a web page, and escapes that page's text. */
#pragma once

#include "report/document.h"

#include <stdio.h>

/* The document's actions are marked, by their numbers. */
void svg_print_charts(const struct document *document, const struct report_chart *chart, FILE *out);
/* Safe between tags, in SVG and HTML alike. */
void svg_print_text(const char *text, FILE *out);
