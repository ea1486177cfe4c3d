/*
 * Detects that an HTTP/2 server did not process a request: by REFUSED_STREAM, or by a GOAWAY that
 * names an earlier stream. libcurl reports both like a dead connection, after which a request may
 * have been carried out, and tells the cases apart only in its verbose trace. If a later libcurl
 * rewords the trace, the request stays in doubt, which is the safe side.
 */
#pragma once

#include "base/text.h"

#include <curl/curl.h>
#include <stdint.h>

/*
 * The traces that have a connection. One trace may read a GOAWAY that applies to every trace on the
 * same connection. Initialise as {0}.
 */
struct traces {
    struct trace *connected;
};

/* The trace of one easy handle. */
struct trace {
    struct traces *traces;
    struct phrase connection; /* empty while the handle has no connection */
    int64_t stream;           /* 0 unless the transfer uses HTTP/2 */
    int64_t last_stream;      /* the last stream that the server will process */
    bool connection_is_ending;
    bool stream_refused;
    char error[CURL_ERROR_SIZE];
    struct trace *prev, *next;
};

/* Reads the handle's trace, which is empty unless CURLOPT_VERBOSE is set. */
void trace_attach(struct trace *trace, struct traces *traces, CURL *easy);
/* Notes that the request is about to leave on the given connection. */
void trace_begin(struct trace *trace, const char *remote_ip, int local_port);
/* Returns true if the request sent since trace_begin was certainly not processed. */
bool trace_end(struct trace *trace);
