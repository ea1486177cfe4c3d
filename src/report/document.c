#include "report/document.h"

#include "base/timestamp.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct block *document_add(struct document *document, enum block_kind kind)
{
    struct block *block = *ARRAY_PUSH(&document->blocks) = mem_zeroed(sizeof *block);
    block->kind = kind;
    return block;
}

struct block *document_add_table(struct document *document, const char *const *titles)
{
    struct block *table = document_add(document, BLOCK_TABLE);
    for (; titles[table->columns]; table->columns++)
        block_cell(table, "%s", titles[table->columns]);
    return table;
}

void document_release(struct document *document)
{
    for (size_t i = 0; i < document->blocks.count; i++) {
        struct block *block = document->blocks.items[i];
        for (size_t j = 0; j < block->pieces.count; j++)
            free(block->pieces.items[j].text);
        free(block->pieces.items);
        free(block->chart);
        free(block);
    }
    free(document->blocks.items);
}

/* Outside a table, like pieces run together. */
static void add_piece(struct block *block, const char *text, bool is_code)
{
    char *inert = text_inert(text);
    struct block_piece *last =
        block->pieces.count ? &block->pieces.items[block->pieces.count - 1] : NULL;
    if (block->kind == BLOCK_TABLE || !last || last->is_code != is_code) {
        *ARRAY_PUSH(&block->pieces) = (struct block_piece){inert, is_code};
        return;
    }
    char *joined = mem_format("%s%s", last->text, inert);
    free(last->text);
    free(inert);
    last->text = joined;
}

struct block *block_say(struct block *block, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *words = mem_vformat(format, arguments), *rest = words;
    va_end(arguments);
    for (bool is_code = false; rest; is_code = !is_code) {
        const char *piece = strsep(&rest, "`");
        if (*piece)
            add_piece(block, piece, is_code);
    }
    free(words);
    return block;
}

void block_text(struct block *block, const char *text)
{
    add_piece(block, text, false);
}

void block_code(struct block *block, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *code = mem_vformat(format, arguments);
    va_end(arguments);
    add_piece(block, code, true);
    free(code);
}

void block_cell(struct block *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vformat(format, arguments);
    va_end(arguments);
    add_piece(table, text, false);
    free(text);
}

void block_count(struct block *table, int64_t count)
{
    block_cell(table, "%" PRId64, count);
}

void block_more_rows(struct block *table, size_t count)
{
    block_cell(table, "and %zu more", count);
    for (size_t column = 1; column < table->columns; column++)
        block_text(table, "");
}

bool block_column_tells(const struct block *table, size_t column)
{
    for (size_t i = table->columns + column; i < table->pieces.count; i += table->columns) {
        const char *cell = table->pieces.items[i].text;
        if (!column || (*cell && strcmp(cell, "0") != 0 && strcmp(cell, "unknown") != 0))
            return true;
    }
    return false;
}

static bool is_quiet(const struct report_bar *bar)
{
    return !bar->offered && !bar->attempts && !bar->http_429 && !bar->waiting;
}

struct phrase report_time(int64_t at_ms)
{
    return phrase_of("%.8s", strchr(timestamp_utc(at_ms).text, 'T') + 1);
}

struct phrase report_date_and_time(int64_t at_ms)
{
    return phrase_of("%.10s %s", timestamp_utc(at_ms).text, report_time(at_ms).text);
}

bool report_bar_is_shown(const struct report_chart *chart, size_t i)
{
    return !is_quiet(&chart->bars[i]) || (i > 0 && !is_quiet(&chart->bars[i - 1])) ||
           (i + 1 < chart->count && !is_quiet(&chart->bars[i + 1]));
}
