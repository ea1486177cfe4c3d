/* Prints a report as one web page, which has no script and fetches nothing. */
#pragma once

#include "report/document.h"

#include <stdio.h>

void html_print(const struct document *document, FILE *out);
