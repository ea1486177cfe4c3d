#include "report/markdown.h"

#include "base/clock.h"
#include "base/units.h"

#include <inttypes.h>
#include <string.h>

enum {
    BAR_WIDTH = 40,
};

/* No markup, link, HTML or table cell can come of the text. */
static void print_text(const char *text, FILE *out)
{
    for (const char *at = text; *at; at++) {
        /* Bare URLs and addresses would become links. */
        const bool links = text_after(at, "://") || (at - text >= 3 && text_after(at - 3, "www."));
        if (*at == '<' || *at == '>' || *at == '&')
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
        else if (links || strchr("\\`*_[]|~#!@$", *at))
            fprintf(out, "\\%c", *at);
        else
            fputc(*at, out);
    }
}

static void print_words(const struct block *block, FILE *out)
{
    static const char *const around[BLOCK_KIND_COUNT][2] = {
        [BLOCK_TITLE] = {"# ", ""},
        [BLOCK_SUMMARY] = {"", ""},
        [BLOCK_HEADING] = {"## ", ""},
        [BLOCK_SUBHEADING] = {"### ", ""},
        [BLOCK_PARAGRAPH] = {"", ""},
        [BLOCK_WARNING] = {"**", "**"},
        [BLOCK_ITEM] = {"- ", ""},
        [BLOCK_ACTION] = {"- ", ""},
        [BLOCK_COMMAND] = {"```sh\n", "\n```"},
    };
    fputs(around[block->kind][0], out);
    for (size_t i = 0; i < block->pieces.count; i++) {
        const struct block_piece *piece = &block->pieces.items[i];
        if (piece->is_code)
            fprintf(out, block->kind == BLOCK_COMMAND ? "%s" : "`%s`", piece->text);
        else
            print_text(piece->text, out);
    }
    fprintf(out, "%s\n", around[block->kind][1]);
}

static void print_row(const struct block *table, size_t row, FILE *out)
{
    for (size_t column = 0; column < table->columns; column++) {
        if (!block_column_tells(table, column))
            continue;
        fputs("| ", out);
        print_text(table->pieces.items[row * table->columns + column].text, out);
        fputc(' ', out);
    }
    fputs("|\n", out);
}

static void print_table(const struct block *table, FILE *out)
{
    print_row(table, 0, out);
    for (size_t column = 0; column < table->columns; column++)
        if (block_column_tells(table, column))
            fputs(column ? "--:|" : "|---|", out);
    fputc('\n', out);
    for (size_t row = 1; row < table->pieces.count / table->columns; row++)
        print_row(table, row, out);
}

/* Anything at all gets a mark. */
static void draw(FILE *out, char mark, int64_t count, int64_t longest)
{
    for (int64_t i = 0; i < BAR_WIDTH && i * longest < count * BAR_WIDTH; i++)
        fputc(mark, out);
}

static int64_t bar_length(const struct report_chart *chart, size_t i)
{
    return chart->of_backlog ? chart->bars[i].waiting : chart->bars[i].attempts;
}

static void print_chart(const struct report_chart *chart, FILE *out)
{
    int64_t longest = 0;
    for (size_t i = 0; i < chart->count; i++)
        longest = max_i64(longest, bar_length(chart, i));
    fprintf(
        out, "Attempts every %s in %s; %s.\n\n", duration_exact(chart->step_ms).text, chart->places,
        chart->of_backlog ? "the bars are the calls waiting" : "`x` is a 429 and `#` any other");
    fputs("```text\nup to     sent   429s  waiting\n", out);
    for (size_t i = 0; i < chart->count; i++) {
        const struct report_bar *bar = &chart->bars[i];
        if (!report_bar_is_shown(chart, i))
            continue;
        fprintf(out, "%s %5" PRId64 " %6" PRId64 " %8s%s",
                report_time(chart->from_ms + (int64_t)(i + 1) * chart->step_ms).text, bar->attempts,
                bar->http_429,
                chart->knows_backlog ? phrase_of("%" PRId64, bar->waiting).text : "-",
                bar_length(chart, i) ? "  " : "");
        if (chart->of_backlog) {
            draw(out, '=', bar->waiting, longest);
        } else {
            draw(out, '#', bar->attempts - bar->http_429, longest);
            draw(out, 'x', min_i64(bar->http_429, bar->attempts), longest);
        }
        fputc('\n', out);
    }
    fputs("```\n", out);
}

void markdown_print(const struct document *document, FILE *out)
{
    for (size_t i = 0; i < document->blocks.count; i++) {
        const struct block *block = document->blocks.items[i];
        const bool is_listed = block->kind == BLOCK_ITEM || block->kind == BLOCK_ACTION;
        if (i && !(is_listed && document->blocks.items[i - 1]->kind == block->kind))
            fputc('\n', out);
        if (block->kind == BLOCK_TABLE)
            print_table(block, out);
        else if (block->kind == BLOCK_CHART)
            print_chart(block->chart, out);
        else
            print_words(block, out);
    }
}
