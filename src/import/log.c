#include "import/log.h"

#include "import/log_csv.h"
#include "import/log_json.h"
#include "import/log_nesting.h"
#include "import/log_pattern.h"
#include "import/log_text.h"

#include <inttypes.h>
#include <stdlib.h>

#define BLANKS " \t\r\n"

enum {
    ENTRIES_PER_PROGRESS = 16384,
};

struct log_reading {
    struct log_source *source;
    struct log_entry *entry;
    struct call_reader reader;
    const struct pattern *pattern; /* or NULL */
    const char *pattern_fault;     /* what to say if a line that names a Chat path gives no call */
    const struct log_listener *listener;
    struct log_summary *summary;
    int64_t entries;
    bool has_structure; /* it has shown a header or JSON */
    struct error *error;
};

/* The status and method beside another request are not those of a call that its text mentions. */
static void forget_other_request(struct log_entry *entry)
{
    for (size_t i = 0; i < entry->count; i++) {
        const uint8_t *ranks = entry->values[i].name->ranks;
        if (ranks[FIELD_STATUS] || ranks[FIELD_METHOD] ||
            (ranks[FIELD_LATENCY] && !ranks[FIELD_TIME]))
            log_value_forget(&entry->values[i]);
    }
}

/* Looks into wrapped lines only while the entry does not read as it is. */
static enum entry_reading read_entry(struct log_reading *reading, struct logged_call *call,
                                     struct error *why)
{
    enum entry_reading result;
    do {
        log_nesting_keep_chat_request(reading->entry);
        result = log_call_read(&reading->reader, reading->entry, call, why);
        if (result == ENTRY_OTHER_REQUEST)
            forget_other_request(reading->entry);
    } while (result != ENTRY_CALL && result != ENTRY_AMBIGUOUS && !reading->pattern &&
             log_text_unwrap(reading->entry, result == ENTRY_UNREADABLE));
    return result;
}

static bool is_tunnel(const struct log_entry *entry)
{
    bool connects = false;
    for (size_t i = 0; i < entry->count; i++)
        connects |= strstr(entry->values[i].text, "CONNECT") != NULL;
    return connects && log_entry_mentions_chat(entry);
}

static bool names_chat_path(const struct log_entry *entry)
{
    for (size_t i = 0; i < entry->count; i++)
        if (log_mentions_chat(entry->values[i].text) && strstr(entry->values[i].text, "v1"))
            return true;
    return false;
}

/* Nothing that names a Chat path passes as something else. */
static void count_other(struct log_reading *reading)
{
    const struct log_entry *entry = reading->entry;
    if (reading->pattern_fault)
        log_call_doubt(&reading->reader, DOUBT_UNREADABLE, reading->pattern_fault);
    else if (entry->is_damaged)
        log_call_doubt(&reading->reader, DOUBT_UNREADABLE,
                       "it names a Chat path, but is not valid JSON or is too long; mend it, or "
                       "put each entry on a line of its own");
    else if (names_chat_path(entry))
        log_call_doubt(&reading->reader, DOUBT_UNREADABLE,
                       "it names a Chat path, but not as its URL; name the column or key that "
                       "holds the URL with --field url=NAME");
    else if (is_tunnel(entry))
        log_call_doubt(&reading->reader, DOUBT_TUNNEL, NULL);
    else
        reading->summary->not_chat++;
}

/* Counts the entry, and passes it on if it is a call. Gives false if reading must stop. */
static bool take_entry(struct log_reading *reading, enum log_format format)
{
    const struct log_listener *listener = reading->listener;
    if (++reading->entries % ENTRIES_PER_PROGRESS == 0)
        listener->progress(listener->context, log_source_progress(reading->source));

    struct logged_call call;
    struct error why;
    reading->reader.line = log_source_line_number(reading->source);
    switch (read_entry(reading, &call, &why)) {
    case ENTRY_CALL:
        reading->summary->calls++;
        reading->summary->formats[format] = true;
        listener->call(listener->context, &call, reading->reader.used);
        break;
    case ENTRY_NO_REQUEST:
    case ENTRY_OTHER_REQUEST:
        count_other(reading);
        break;
    case ENTRY_UNREADABLE:
        log_call_doubt(&reading->reader, DOUBT_UNREADABLE, why.message);
        break;
    case ENTRY_AMBIGUOUS:
        return FAIL(reading->error, "line %" PRId64 ": %s", reading->reader.line, why.message);
    }
    log_entry_clear(reading->entry);
    field_names_trim(&reading->entry->names);
    return true;
}

static bool take_row(void *reading)
{
    return take_entry(reading, FORMAT_CSV);
}

/* An object that says nothing of Chat itself may list entries, as a HAR file or a search does. */
static bool take_json(void *context, json_t *object)
{
    struct log_reading *reading = context;
    struct log_entry *entry = reading->entry;
    reading->has_structure = true;
    if (!log_json_gather(entry, object) || log_entry_mentions_chat(entry) ||
        log_entry_next(entry, FIELD_URL, NULL) || log_entry_next(entry, FIELD_SPACE, NULL))
        return take_entry(reading, FORMAT_JSON);
    log_entry_clear(entry);
    return log_json_each_listed(object, take_json, reading);
}

static bool take_by_pattern(struct log_reading *reading, const char *line)
{
    static const char *const faults[] = {
        [LINE_MATCHED] = "it names a Chat path, but not in the group url of --pattern",
        [LINE_UNMATCHED] = "it names a Chat path, but --pattern does not match it",
        [LINE_TOO_COSTLY] =
            "it names a Chat path, but is over 32KiB, or --pattern takes too long on it",
    };
    const enum line_match match = log_pattern_gather(reading->pattern, reading->entry, line);
    reading->pattern_fault = log_mentions_chat(line) ? faults[match] : NULL;
    return take_entry(reading, FORMAT_TEXT);
}

static bool take_line(struct log_reading *reading)
{
    static const enum log_format formats[] = {[LINE_TEXT] = FORMAT_TEXT,
                                              [LINE_ACCESS_LOG] = FORMAT_ACCESS_LOG,
                                              [LINE_JSON] = FORMAT_JSON};
    size_t size;
    const char *start = log_source_peek_line(reading->source, &size);
    char *line = mem_copy(start, strcspn(start, "\r\n"));
    log_tidy(line);
    bool going = true;
    const bool is_blank = !line[strspn(line, BLANKS ",;")];
    if (reading->pattern) {
        going = is_blank || take_by_pattern(reading, line);
    } else if (size > LOG_LONGEST_ENTRY) {
        reading->entry->is_damaged = log_mentions_chat(line);
        going = take_entry(reading, FORMAT_TEXT);
    } else if (!is_blank) {
        going = take_entry(reading, formats[log_text_gather(reading->entry, line)]);
    }
    free(line);
    log_source_skip_line(reading->source);
    return going;
}

/* No header has a time of day or a Chat path, and looking for one in every line would be slow. */
static bool is_at_header(struct log_reading *reading)
{
    const struct log_summary *summary = reading->summary;
    size_t size;
    const char *line = summary->calls ? NULL : log_source_peek_line(reading->source, &size);
    for (const char *colon = line;
         colon && (colon = memchr(colon, ':', size - (size_t)(colon - line))); colon++)
        if (colon[1] >= '0' && colon[1] <= '9')
            return false;
    return line && !reading->has_structure && log_csv_starts(reading->source, reading->entry);
}

static bool opens_array(const char *text)
{
    const char *first = text + 1 + strspn(text + 1, BLANKS);
    return *text == '[' && (*first == ']' || log_json_starts(first) || text_after(first, "{}"));
}

static bool report_damage(const struct log_reading *reading, int lines_on)
{
    /* jansson's own words would quote the text, which may hold a token. */
    return FAIL(reading->error,
                "line %" PRId64 ": the JSON array is damaged or cut short here, or has an entry "
                "over 1MiB; export it again",
                log_source_line_number(reading->source) + lines_on);
}

/* A bad line among lines is counted, but in an array there is no telling what was lost. */
static bool read_entries(struct log_reading *reading)
{
    struct log_source *source = reading->source;
    bool in_array = false, going = true;
    size_t size;
    for (const char *next; going && (next = log_source_peek(source, &size), size);) {
        const size_t between = strspn(next, reading->has_structure ? BLANKS "," : " \r\n");
        const bool opens = !in_array && opens_array(next);
        json_error_t parse;
        parse.line = 1;
        json_t *object = NULL;
        if (between) {
            log_source_skip(source, between);
        } else if (opens || (in_array && *next == ']')) {
            in_array = opens;
            reading->has_structure = true;
            log_source_skip(source, 1);
        } else if (*next == '{' && (object = log_json_parse(next, size, &parse))) {
            going = take_json(reading, object);
            json_decref(object);
            log_source_skip(source, (size_t)parse.position);
        } else if (in_array) {
            return report_damage(reading, parse.line - 1);
        } else if (is_at_header(reading)) {
            reading->has_structure = true;
            return log_csv_read(source, reading->entry, take_row, reading, reading->error);
        } else {
            going = take_line(reading);
        }
    }
    return going && (!in_array || report_damage(reading, 0));
}

static bool read_lines(struct log_reading *reading)
{
    bool going = true;
    for (size_t size; going && (log_source_peek(reading->source, &size), size);)
        going = take_line(reading);
    return going;
}

static bool explain_no_calls(const struct log_reading *reading)
{
    const struct log_summary *summary = reading->summary;
    const struct doubt_tally *doubts = summary->findings.doubts;
    if (doubts[DOUBT_UNREADABLE].count)
        return FAIL(reading->error, "none of its Chat calls could be read; %s%s",
                    doubts[DOUBT_UNREADABLE].first.message, summary->findings.cure.message);
    if (doubts[DOUBT_TUNNEL].count)
        return FAIL(reading->error,
                    "it has only %s to Chat (CONNECT), and a tunnel hides the space and the status "
                    "of each call; import the sender's own log, or that of a proxy that ends TLS",
                    count_of(doubts[DOUBT_TUNNEL].count, "tunnel").text);
    if (!summary->not_chat)
        return FAIL(reading->error, "it has no entries, so it has no Chat calls");
    if (reading->pattern)
        return FAIL(reading->error, "--pattern found no url like /v1/spaces/ID/messages in %s",
                    count_of(summary->not_chat, "line").text);
    return FAIL(reading->error,
                "found no Chat calls in %s%s; a call has a url like /v1/spaces/ID/messages, or a "
                "space. If a column or key holds one, name it with --field url=NAME or --field "
                "space=NAME",
                count_of(summary->not_chat, "line").text,
                reading->has_structure ? ""
                                       : ", and it has no CSV header that names a time, a "
                                         "status, and a url or space");
}

static bool read_log(struct log_reading *reading)
{
    size_t size;
    const char *start = log_source_peek(reading->source, &size);
    if (size == 0)
        return FAIL(reading->error, "it is empty, so it has no Chat calls");
    if (memchr(start, '\0', size < 4 ? size : 4))
        return FAIL(reading->error, "it is not UTF-8 text; if it is UTF-16, save it as UTF-8, or "
                                    "convert it with 'iconv -f UTF-16 -t UTF-8'");
    reading->listener->begin(reading->listener->context, start, size);
    return (reading->pattern ? read_lines(reading) : read_entries(reading)) &&
           field_names_check(&reading->entry->names, reading->error) &&
           (reading->summary->calls || explain_no_calls(reading));
}

bool log_read(const char *path, const struct log_options *options,
              const struct log_listener *listener, struct log_summary *summary, struct error *error)
{
    *summary = (struct log_summary){0};
    struct log_reading reading = {
        .source = log_source_open(path, error),
        .reader = {.times = {.usual.order = options->order, .format = options->time_format},
                   .by_pattern = options->pattern != NULL,
                   .findings = &summary->findings},
        .pattern = options->pattern,
        .listener = listener,
        .summary = summary,
        .error = error,
    };
    if (reading.source) {
        reading.entry = log_entry_new(&options->fields, &reading.reader.times);
        const bool read = read_log(&reading);
        log_entry_free(reading.entry);
        made_ids_release(&reading.reader.ids);
        /* Damage is the better explanation of whatever else went wrong. */
        if (log_source_close(reading.source, error) && read)
            return true;
    }
    return FAIL(error, "%s: %s", path, error->message);
}
