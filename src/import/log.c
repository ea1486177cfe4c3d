#include "import/log.h"

#include "base/mem.h"
#include "import/log_format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    ENTRIES_PER_PROGRESS = 16384,
};

bool log_take(struct log_reading *reading, const struct log_entry *entry, struct error *error)
{
    const struct log_listener *listener = reading->listener;
    struct log_summary *summary = reading->summary;
    if (++reading->entries % ENTRIES_PER_PROGRESS == 0)
        listener->progress(listener->context, log_source_progress(reading->source));

    struct logged_call call;
    struct error why;
    const int64_t line = log_source_line_number(reading->source);
    switch (log_entry_read(entry, &reading->clock, &call, &why)) {
    case ENTRY_CALL:
        summary->calls++;
        listener->call(listener->context, &call, entry);
        break;
    case ENTRY_NOT_CHAT:
        summary->not_chat++;
        break;
    case ENTRY_UNREADABLE:
        if (summary->unreadable++ == 0)
            error_set(&summary->first_unreadable, "line %" PRId64 ": %s", line, why.message);
        break;
    case ENTRY_AMBIGUOUS:
        return FAIL(error, "line %" PRId64 ": %s", line, why.message);
    }
    return true;
}

void log_skip_line(struct log_reading *reading)
{
    size_t size;
    const char *line = log_source_peek_line(reading->source, &size);
    reading->summary->not_chat += strspn(line, " \t\r\n,;") < size;
    log_source_skip(reading->source, size);
}

char *log_copy_line(struct log_reading *reading, size_t *size)
{
    const char *line = log_source_peek_line(reading->source, size);
    return *size ? mem_copy(line, strcspn(line, "\r\n")) : NULL;
}

/* Passes over whatever comes first: a title, a banner, the cut-off half of a line. */
static const struct log_format *find_format(struct log_reading *reading)
{
    static const struct log_format *const formats[] = {&log_format_json, &log_format_access,
                                                       &log_format_csv};
    size_t size;
    for (char *line; (line = log_copy_line(reading, &size)); log_skip_line(reading)) {
        size_t i = 0;
        while (i < COUNT_OF(formats) && !formats[i]->starts_at(line))
            i++;
        free(line);
        if (i < COUNT_OF(formats))
            return formats[i];
    }
    return NULL;
}

static bool read_entries(struct log_reading *reading, struct error *error)
{
    size_t size;
    const char *start = log_source_peek(reading->source, &size);
    if (size == 0)
        return FAIL(error, "it is empty, so it has no Chat calls");
    if (memchr(start, '\0', size < 4 ? size : 4))
        return FAIL(error, "it is not UTF-8 text; if it is UTF-16, save it as UTF-8, or convert it "
                           "with 'iconv -f UTF-16 -t UTF-8'");
    const struct log_format *format = find_format(reading);
    if (!format)
        return FAIL(error, "found no Chat calls: it is not JSON or an nginx or Apache access log, "
                           "and has no CSV header that names a time, a status, and a url, path or "
                           "space");
    struct log_summary *summary = reading->summary;
    summary->format = format->name;
    if (!format->read(reading, error))
        return false;
    if (!summary->calls && summary->unreadable)
        return FAIL(error, "none of its Chat calls could be read; %s",
                    summary->first_unreadable.message);
    if (!summary->calls && !summary->not_chat)
        return FAIL(error, "it has no entries, so it has no Chat calls");
    return summary->calls ||
           FAIL(error,
                "found no Chat calls in %s of %s; a call has a path like /v1/spaces/ID/messages, "
                "or a space",
                count_of(summary->not_chat, "line").text, format->name);
}

bool log_read(const char *path, enum date_order order, const struct log_listener *listener,
              struct log_summary *summary, struct error *error)
{
    *summary = (struct log_summary){0};
    struct log_reading reading = {
        log_source_open(path, error), {.order = order}, listener, summary, 0};
    if (reading.source) {
        const bool read = read_entries(&reading, error);
        summary->took_as_local = reading.clock.took_as_local;
        /* Damage is the better explanation of whatever else went wrong. */
        if (log_source_close(reading.source, error) && read)
            return true;
    }
    return FAIL(error, "%s: %s", path, error->message);
}
