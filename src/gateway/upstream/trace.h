/*
 * Whether an HTTP/2 server has said that it did not process a request: by REFUSED_STREAM, or by a
 * GOAWAY that names an earlier stream. libcurl treats both like a connection that died, after which
 * a request may have been carried out, and tells them apart only in its verbose trace. A line that
 * a later libcurl words otherwise leaves the request in doubt, which is the safe side.
 */
#pragma once

#include "base/text.h"

#include <curl/curl.h>
#include <stdint.h>

/* Those that are on a connection, where one may read news that is for all. Start it as {0}. */
struct traces {
    struct trace *connected;
};

/* Of one easy handle. */
struct trace {
    struct traces *traces;
    struct phrase connection; /* empty while it has none */
    int64_t stream;           /* 0 unless it is HTTP/2 */
    int64_t last_stream;      /* that the server will process */
    bool connection_is_ending;
    bool stream_refused;
    char error[CURL_ERROR_SIZE];
    struct trace *prev, *next;
};

/* It learns nothing unless CURLOPT_VERBOSE is set. */
void trace_attach(struct trace *trace, struct traces *traces, CURL *easy);
/* The request is about to leave on that connection. */
void trace_begin(struct trace *trace, const char *remote_ip, int local_port);
/* Gives true if what left since trace_begin was certainly not processed. */
bool trace_end(struct trace *trace);
