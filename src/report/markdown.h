/* Keeping text from outside as text in Markdown. */
#pragma once

#include <stdio.h>

/* No markup, link, HTML, table cell or new line can come of it. */
void markdown_write_text(FILE *out, const char *text);
