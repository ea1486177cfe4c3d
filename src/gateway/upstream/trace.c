#include "gateway/upstream/trace.h"

#include "base/clock.h"
#include "base/mem.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

static void leave_connection(struct trace *trace)
{
    if (trace->connection.text[0])
        DL_DELETE(trace->traces->connected, trace);
    trace->connection.text[0] = '\0';
}

static void note_ending(const struct trace *reader, int64_t last_stream)
{
    struct trace *trace;
    DL_FOREACH (reader->traces->connected, trace) {
        if (strcmp(trace->connection.text, reader->connection.text) != 0)
            continue;
        trace->connection_is_ending = true;
        trace->last_stream = min_i64(trace->last_stream, last_stream);
    }
}

static void on_stream(struct trace *trace, const char *number)
{
    if (!trace->stream)
        trace->stream = strtoll(number, NULL, 10);
}

static void on_goaway(struct trace *trace, const char *fields)
{
    const char *field = strstr(fields, "last_stream=");
    note_ending(trace, field ? strtoll(strchr(field, '=') + 1, NULL, 10) : NEVER);
}

static void on_alert(struct trace *trace, const char *tail)
{
    (void)tail;
    note_ending(trace, NEVER);
}

/* Before 7.88 a GOAWAY leaves no line, and from 8.1 to 8.6 a lost connection leaves no error. */
static bool reports_every_loss(void)
{
    const unsigned version = curl_version_info(CURLVERSION_NOW)->version_num;
    return version >= CURL_VERSION_BITS(8, 7, 0) ||
           (version >= CURL_VERSION_BITS(7, 88, 0) && version < CURL_VERSION_BITS(8, 1, 0));
}

/* With no error, and a connection that goes on, only a refused stream makes curl try again. */
static void on_retry(struct trace *trace, const char *tail)
{
    (void)tail;
    trace->stream_refused =
        trace->stream && !trace->error[0] && !trace->connection_is_ending && reports_every_loss();
    leave_connection(trace);
}

static void on_new_request(struct trace *trace, const char *tail)
{
    (void)tail;
    leave_connection(trace);
}

/* Each is the start of a line, so that no header or URL that curl quotes can pass for it. */
static const struct {
    const char *start;
    void (*read)(struct trace *trace, const char *tail);
} lines[] = {
    {"Using Stream ID: ", on_stream},
    {"[HTTP/2] [", on_stream},
    {"received GOAWAY, ", on_goaway},
    {"recveived GOAWAY, ", on_goaway}, /* as 7.88 spells it */
    {"TLSv1.2 (IN), TLS alert", on_alert},
    {"TLSv1.3 (IN), TLS alert", on_alert},
    {"Connection died, retrying", on_retry},
    {"REFUSED_STREAM, retrying", on_retry},
    {"Issue another request", on_new_request},
};

/* NOLINTNEXTLINE(readability-non-const-parameter): curl gives the type */
static int on_line(CURL *easy, curl_infotype type, char *bytes, size_t size, void *context)
{
    (void)easy;
    struct trace *trace = context;
    if (type != CURLINFO_TEXT || !trace->connection.text[0])
        return 0;
    char line[80] = "";
    memcpy(line, bytes, size < sizeof line ? size : sizeof line - 1);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const char *tail = text_after(line, lines[i].start);
        if (tail)
            lines[i].read(trace, tail);
    }
    return 0;
}

void trace_attach(struct trace *trace, struct traces *traces, CURL *easy)
{
    *trace = (struct trace){.traces = traces};
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, trace->error);
    curl_easy_setopt(easy, CURLOPT_DEBUGFUNCTION, on_line);
    curl_easy_setopt(easy, CURLOPT_DEBUGDATA, trace);
}

void trace_begin(struct trace *trace, const char *remote_ip, int local_port)
{
    trace->connection = phrase_of("%d %s", local_port, remote_ip);
    trace->last_stream = NEVER;
    trace->connection_is_ending = false;
    DL_APPEND(trace->traces->connected, trace);
}

bool trace_end(struct trace *trace)
{
    const bool unprocessed = trace->stream_refused || trace->stream > trace->last_stream;
    leave_connection(trace);
    trace->stream = 0;
    trace->stream_refused = false;
    return unprocessed;
}
