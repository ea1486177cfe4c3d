#include "report/html.h"

#include "report/svg.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 16px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff;\n"
    "  max-width: 48rem; margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: break-word }\n"
    "h1 { font-size: 1.5rem; line-height: 1.25 }\n"
    "h2 { font-size: 1.2rem; margin-top: 2rem; border-bottom: 1px solid #d0d7de }\n"
    "h1, h2, h3 { break-after: avoid } figure, tr, pre { break-inside: avoid }\n"
    ".summary { font-size: 1.1rem; border-left: 4px solid #0b62c4; padding-left: 1rem }\n"
    ".warning { font-weight: bold }\n"
    "code { font-size: .9em; background: #f2f4f7 }\n"
    "pre { background: #f2f4f7; padding: .6rem; white-space: pre-wrap }\n"
    ".table { overflow-x: auto; margin: 1rem 0 }\n"
    "table { border-collapse: collapse; font-size: .9rem }\n"
    "th, td { padding: .25rem .5rem; border-bottom: 1px solid #d0d7de; text-align: right }\n"
    "th:first-child, td:first-child { text-align: left; padding-left: 0 }\n"
    "figure { margin: 1.5rem 0 } figcaption { font-weight: 600 }\n"
    ".key { font-size: .85rem; margin-right: 1rem; white-space: nowrap }\n"
    "svg { overflow: visible } text { font-size: 12px; fill: #444c56 }\n"
    "text { paint-order: stroke; stroke: #fff; stroke-width: 3px }\n"
    "path, line { fill: none; vector-effect: non-scaling-stroke; stroke-width: 2px }\n"
    ".grid { stroke: #d0d7de; stroke-width: 1px }\n"
    ".offered { stroke: #c26a00; fill: #c26a0022 } .sent { stroke: #0b62c4; stroke-width: 3px }\n"
    ".limit { stroke: #1c2128; stroke-dasharray: 6 4 }\n"
    ".waiting { stroke: #6f42c1; fill: #6f42c122 } .refused { stroke: #c62828; fill: #c6282822 }\n"
    ".action { stroke: #1a7f37; stroke-dasharray: 2 3 }\n"
    "@media print { body { font-size: 11pt; margin: 0 auto } .table { overflow: visible }\n"
    "  ul { break-inside: avoid } }\n"
    "</style>\n";

static const struct {
    const char *tag, *attributes;
    const char *list; /* the tag around a run of such blocks, or NULL */
} elements[BLOCK_KIND_COUNT] = {
    [BLOCK_TITLE] = {"h1", "", NULL},    [BLOCK_SUMMARY] = {"p", " class=\"summary\"", NULL},
    [BLOCK_HEADING] = {"h2", "", NULL},  [BLOCK_SUBHEADING] = {"h3", "", NULL},
    [BLOCK_PARAGRAPH] = {"p", "", NULL}, [BLOCK_WARNING] = {"p", " class=\"warning\"", NULL},
    [BLOCK_ITEM] = {"li", "", "ul"},     [BLOCK_ACTION] = {"li", "", "ol"},
    [BLOCK_COMMAND] = {"pre", "", NULL},
};

static void print_element(const char *tag, const char *attributes, const struct block *block,
                          FILE *out)
{
    fprintf(out, "<%s%s>", tag, attributes);
    for (size_t i = 0; i < block->pieces.count; i++) {
        const struct block_piece *piece = &block->pieces.items[i];
        fputs(piece->is_code ? "<code>" : "", out);
        svg_print_text(piece->text, out);
        fputs(piece->is_code ? "</code>" : "", out);
    }
    fprintf(out, "</%s>\n", tag);
}

static void print_table(const struct block *table, FILE *out)
{
    fputs("<div class=\"table\"><table>\n", out);
    for (size_t row = 0; row < table->pieces.count / table->columns; row++) {
        fputs("<tr>", out);
        for (size_t column = 0; column < table->columns; column++) {
            if (!block_column_tells(table, column))
                continue;
            fputs(row ? "<td>" : "<th>", out);
            svg_print_text(table->pieces.items[row * table->columns + column].text, out);
            fputs(row ? "</td>" : "</th>", out);
        }
        fputs("</tr>\n", out);
    }
    fputs("</table></div>\n", out);
}

void html_print(const struct document *document, FILE *out)
{
    struct block *const *blocks = document->blocks.items;
    fputs(head, out);
    print_element("title", "", blocks[0], out);
    fputs("</head>\n<body>\n", out);
    for (size_t i = 0; i < document->blocks.count; i++) {
        const enum block_kind kind = blocks[i]->kind;
        const char *list = elements[kind].list;
        if (list && (!i || blocks[i - 1]->kind != kind))
            fprintf(out, "<%s>\n", list);
        if (kind == BLOCK_TABLE)
            print_table(blocks[i], out);
        else if (kind == BLOCK_CHART)
            svg_print_charts(document, blocks[i]->chart, out);
        else
            print_element(elements[kind].tag, elements[kind].attributes, blocks[i], out);
        if (list && (i + 1 == document->blocks.count || blocks[i + 1]->kind != kind))
            fprintf(out, "</%s>\n", list);
    }
    fputs("</body>\n</html>\n", out);
}
