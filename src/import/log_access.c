/* The common and combined formats: HOST - USER [TIME] "REQUEST" STATUS, and then anything. */
#include "base/mem.h"
#include "import/log_format.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Cuts the line up. A quote inside the request is written \" or \x22. */
static bool split(char *line, struct log_entry *entry)
{
    char *time_end = strstr(line, "] \"");
    char *time = time_end ? memrchr(line, '[', (size_t)(time_end - line)) : NULL;
    if (!time)
        return false;
    char *request = time_end + strlen("] \""), *request_end = request;
    while (*request_end && *request_end != '"')
        request_end += request_end[0] == '\\' && request_end[1] ? 2 : 1;
    if (!text_after(request_end, "\" ") || !isdigit((unsigned char)request_end[2]))
        return false;

    *time_end = *request_end = *strchrnul(request_end + 2, ' ') = '\0';
    entry->fields[FIELD_TIME] = time + 1;
    entry->fields[FIELD_URL] = request;
    entry->fields[FIELD_STATUS] = request_end + 2;
    return true;
}

static bool starts_at(const char *line)
{
    char *copy = mem_text(line);
    const bool matches = split(copy, &(struct log_entry){0});
    free(copy);
    return matches;
}

static bool read_lines(struct log_reading *reading, struct error *error)
{
    bool going = true;
    size_t size;
    for (char *line; going && (line = log_copy_line(reading, &size)); free(line)) {
        struct log_entry entry = {0};
        if (split(line, &entry)) {
            going = log_take(reading, &entry, error);
            log_source_skip(reading->source, size);
        } else {
            log_skip_line(reading);
        }
    }
    return going;
}

const struct log_format log_format_access = {"access log", starts_at, read_lines};
