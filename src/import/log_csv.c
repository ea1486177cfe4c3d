#include "import/log_csv.h"

#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

/* The W3C's format, as IIS and CloudFront write it. */
#define W3C_HEADER "#Fields: "

enum {
    MAX_TITLE_SIZE = 128,
    MAX_COLUMNS = 4096,
};

struct csv_header {
    struct field_names *names;
    unsigned char separator;
    ARRAY(const struct field_name *) titles;
    size_t with_text;
    bool has_data; /* a cell is no title */
    uint8_t best_ranks[FIELD_COUNT];
};

struct csv_table {
    struct csv_header header;
    struct log_entry *entry;
    bool (*take)(void *context);
    void *context;
    size_t column;
    int64_t row_line;
    size_t row_size;
    bool going;
};

static void start_parser(struct csv_parser *parser, unsigned char separator)
{
    csv_init(parser, CSV_APPEND_NULL);
    csv_set_delim(parser, separator);
}

static void parse_line(const char *line, unsigned char separator,
                       void (*take)(void *cell, size_t size, void *context), void *context)
{
    struct csv_parser parser;
    start_parser(&parser, separator);
    csv_parse(&parser, line, strcspn(line, "\r\n"), take, NULL, context);
    csv_fini(&parser, take, NULL, context);
    csv_free(&parser);
}

static void take_title(void *cell, size_t size, void *context)
{
    struct csv_header *header = context;
    if (header->titles.count == MAX_COLUMNS)
        return;
    char title[MAX_TITLE_SIZE];
    TEXT_COPY(title, size ? cell : "");
    const struct field_name *name = field_names_get(header->names, title);
    *ARRAY_PUSH(&header->titles) = name;
    header->with_text += size > 0;
    header->has_data |= isdigit((unsigned char)*title) || strchr(title, '=');
    for (enum log_field field = 0; field < FIELD_COUNT; field++)
        if (name->ranks[field] > header->best_ranks[field])
            header->best_ranks[field] = name->ranks[field];
}

static void count_cell(void *cell, size_t size, void *count)
{
    (void)cell, (void)size;
    ++*(size_t *)count;
}

/* How many of the time, the status and the URL or space it names. */
static int needs_met(const struct csv_header *header)
{
    const uint8_t *has = header->best_ranks;
    return (has[FIELD_TIME] || has[FIELD_DATE]) + (has[FIELD_STATUS] != 0) +
           (has[FIELD_URL] || has[FIELD_SPACE]);
}

/* A header that lacks some of them is known by a row of as many cells under it. */
static bool heads_row(const struct csv_header *header, const char *row)
{
    const bool names_some = needs_met(header) || header->best_ranks[FIELD_MESSAGE];
    if (header->has_data || header->with_text < (names_some ? 2 : 3))
        return false;
    char *copy = mem_copy(row, strcspn(row, "\r\n"));
    size_t cells = 0;
    parse_line(copy, header->separator, count_cell, &cells);
    const bool has_data =
        names_some ? strpbrk(copy, "0123456789") != NULL : log_mentions_chat(copy);
    free(copy);
    return cells == header->titles.count && has_data;
}

/* The separator is whichever gives the columns that are needed. Free the titles in any case. */
static bool read_header(struct log_source *source, struct csv_header *header)
{
    size_t size;
    const char *line = log_source_peek_line(source, &size), *row = line + size;
    const char *w3c = text_after(line, W3C_HEADER);
    for (const char *separator = w3c ? " " : ",;\t|"; *separator; separator++) {
        if (!memchr(line, *separator, size))
            continue;
        free(header->titles.items);
        *header = (struct csv_header){header->names, .separator = (unsigned char)*separator};
        parse_line(w3c ? w3c : line, header->separator, take_title, header);
        if (w3c && row[strcspn(row, "\t\n")] == '\t')
            header->separator = '\t';
        if (needs_met(header) == 3 || heads_row(header, row))
            return true;
    }
    return false;
}

bool log_csv_starts(struct log_source *source, struct log_entry *entry)
{
    struct csv_header header = {.names = &entry->names};
    const bool starts = read_header(source, &header);
    free(header.titles.items);
    return starts;
}

static void take_cell(void *cell, size_t size, void *context)
{
    static const struct field_name untitled = {.text = "NAME"};
    struct csv_table *table = context;
    const size_t column = table->column++;
    if (size)
        log_entry_add(table->entry,
                      column < table->header.titles.count ? table->header.titles.items[column]
                                                          : &untitled,
                      cell, size);
}

static void take_row(int ending, void *context)
{
    (void)ending;
    struct csv_table *table = context;
    if (table->entry->count && table->going)
        table->going = table->take(table->context);
    log_entry_clear(table->entry);
    table->column = table->row_size = 0;
}

/* Line by line, so that the source knows which line a row ends on. */
static void parse_rows(struct log_source *source, struct csv_table *table,
                       struct csv_parser *parser)
{
    while (table->going && table->row_size <= LOG_LONGEST_ENTRY) {
        size_t size;
        const char *line = log_source_peek_line(source, &size);
        if (size == 0) {
            csv_parse(parser, "\n", 1, take_cell, take_row, table);
            return;
        }
        if (table->row_size == 0)
            table->row_line = log_source_line_number(source);
        if (table->row_size || strspn(line, " \t\r\n") < size)
            table->row_size += size;
        csv_parse(parser, line, size, take_cell, take_row, table);
        log_source_skip(source, size);
    }
}

bool log_csv_read(struct log_source *source, struct log_entry *entry, bool (*take)(void *context),
                  void *context, struct error *error)
{
    /* The titles are looked up apart, since the entry's names are forgotten now and then. */
    struct field_names titles = {.choices = entry->names.choices};
    struct csv_table table = {{.names = &titles}, entry, take, context, .going = true};
    read_header(source, &table.header);
    log_source_skip_line(source);
    log_entry_clear(entry);
    entry->dots_may_group = table.header.separator == ';';

    struct csv_parser parser;
    start_parser(&parser, table.header.separator);
    parse_rows(source, &table, &parser);
    csv_free(&parser);
    free(table.header.titles.items);
    field_names_release(&titles);
    return table.going &&
           (table.row_size == 0 ||
            FAIL(error, "line %" PRId64 ": this row has a quote that never closes, or is over 1MiB",
                 table.row_line));
}
