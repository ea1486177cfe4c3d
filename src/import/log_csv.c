/* A table with a header, separated by commas, semicolons, tabs or bars. */
#include "base/mem.h"
#include "import/log_format.h"

#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct header {
    unsigned char separator;
    size_t columns[FIELD_COUNT]; /* counted from 1; 0 if the table has no such field */
    size_t count;
};

struct csv_table {
    struct log_reading *reading;
    struct header header;
    ARRAY(char) cells;          /* those of this row that are wanted, each with its zero byte */
    size_t starts[FIELD_COUNT]; /* in `cells`, counted from 1 */
    size_t column;
    bool row_has_text;
    int64_t row_line;
    size_t row_size;
    bool going;
    struct error *error;
};

static void start_parser(struct csv_parser *parser, unsigned char separator)
{
    csv_init(parser, CSV_APPEND_NULL);
    csv_set_delim(parser, separator);
}

static void take_title(void *title, size_t size, void *context)
{
    struct header *header = context;
    const enum log_field field = size ? log_field_named(title) : FIELD_NONE;
    header->count++;
    if (field != FIELD_NONE && !header->columns[field])
        header->columns[field] = header->count;
}

/* The separator is whichever gives the columns that are needed. */
static bool read_header(const char *line, struct header *header)
{
    for (const char *separator = ",;\t|"; *separator; separator++) {
        struct csv_parser parser;
        *header = (struct header){.separator = (unsigned char)*separator};
        start_parser(&parser, header->separator);
        csv_parse(&parser, line, strlen(line), take_title, NULL, header);
        csv_fini(&parser, take_title, NULL, header);
        csv_free(&parser);
        const size_t *has = header->columns;
        if ((has[FIELD_TIME] || has[FIELD_DATE]) && has[FIELD_STATUS] &&
            (has[FIELD_URL] || has[FIELD_SPACE]))
            return true;
    }
    return false;
}

static bool starts_at(const char *line)
{
    return read_header(line, &(struct header){0});
}

static void take_cell(void *cell, size_t size, void *context)
{
    struct csv_table *table = context;
    const char *text = cell;
    table->column++;
    for (; size && *text == ' '; size--)
        text++;
    while (size && text[size - 1] == ' ')
        size--;
    table->row_has_text |= size > 0;
    for (enum log_field field = 0; size && field < FIELD_COUNT; field++) {
        if (table->header.columns[field] == table->column) {
            const size_t start = table->cells.count;
            table->cells.count += size + 1;
            table->cells.items =
                mem_grow(table->cells.items, &table->cells.capacity, table->cells.count, 1);
            *(char *)mempcpy(table->cells.items + start, text, size) = '\0';
            table->starts[field] = start + 1;
        }
    }
}

static void take_row(int ending, void *context)
{
    (void)ending;
    struct csv_table *table = context;
    struct log_entry entry;
    for (enum log_field field = 0; field < FIELD_COUNT; field++) {
        const size_t start = table->starts[field];
        entry.fields[field] = start ? table->cells.items + start - 1 : NULL;
        table->starts[field] = 0;
    }
    if (table->row_has_text && table->going)
        table->going = log_take(table->reading, &entry, table->error);
    table->cells.count = table->column = table->row_size = 0;
    table->row_has_text = false;
}

/* Line by line, so that the source knows which line a row ends on. */
static void parse_rows(struct csv_table *table, struct csv_parser *parser)
{
    struct log_source *source = table->reading->source;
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

static bool read_table(struct log_reading *reading, struct error *error)
{
    struct csv_table table = {.reading = reading, .going = true, .error = error};
    size_t size;
    char *line = log_copy_line(reading, &size);
    read_header(line, &table.header);
    free(line);
    log_source_skip(reading->source, size);

    struct csv_parser parser;
    start_parser(&parser, table.header.separator);
    parse_rows(&table, &parser);
    csv_free(&parser);
    free(table.cells.items);
    return table.going &&
           (table.row_size == 0 ||
            FAIL(error, "line %" PRId64 ": this row has a quote that never closes, or is over 1MiB",
                 table.row_line));
}

const struct log_format log_format_csv = {"CSV", starts_at, read_table};
