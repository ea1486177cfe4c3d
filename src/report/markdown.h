/* Prints a report as Markdown. */
#pragma once

#include "report/document.h"

#include <stdio.h>

void markdown_print(const struct document *document, FILE *out);
