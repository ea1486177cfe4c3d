#include "cli/output.h"

#include "base/clock.h"
#include "base/timestamp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *format_inert(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    char *inert = text_inert(text);
    free(text);
    return inert;
}

void output_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = format_inert(format, arguments);
    va_end(arguments);
    puts(line);
    free(line);
}

void output_json(json_t *document)
{
    /* json_dumpf would call stdio for every token. */
    char *text = mem_checked(json_dumps(document, JSON_INDENT(1) | JSON_REAL_PRECISION(12)));
    puts(text);
    free(text);
    json_decref(document);
}

json_t *output_json_text(const char *text)
{
    if (!text)
        return json_null();
    char *inert = text_inert(text);
    json_t *value = json_string(inert);
    free(inert);
    return value;
}

json_t *output_json_time(int64_t at_ms)
{
    return at_ms == NEVER ? json_null() : json_string(timestamp_utc(at_ms).text);
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *ARRAY_PUSH(&table->cells) = format_inert(format, arguments);
    va_end(arguments);
}

void table_titles(struct table *table, const char *const *titles)
{
    for (size_t column = 0; table->alignment[column]; column++)
        table_cell(table, "%s", titles[column]);
}

void table_print(struct table *table)
{
    const size_t columns = strlen(table->alignment);
    size_t *widths = mem_zeroed(columns * sizeof *widths);
    for (size_t i = 0; i < table->cells.count; i++)
        if (text_width(table->cells.items[i]) > widths[i % columns])
            widths[i % columns] = text_width(table->cells.items[i]);

    int owed = 0; /* spaces, printed only if text follows them */
    for (size_t i = 0; i < table->cells.count; i++) {
        char *cell = table->cells.items[i];
        const int padding = (int)(widths[i % columns] - text_width(cell));
        const bool right = table->alignment[i % columns] == 'r';
        owed += right ? padding : 0;
        if (*cell) {
            printf("%*s%s", owed, "", cell);
            owed = 0;
        }
        owed += 2 + (right ? 0 : padding);
        if ((i + 1) % columns == 0) {
            putchar('\n');
            owed = 0;
        }
        free(cell);
    }
    free(widths);
    free(table->cells.items);
    *table = (struct table){.alignment = table->alignment};
}
