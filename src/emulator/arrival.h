/* A request as Google would understand it, and the answer that it gets. */
#pragma once

#include "call/facts.h"
#include "emulator/behaviour.h"

#include <jansson.h>
#include <stdio.h>

struct evhttp_request;

struct emulated_request {
    const char *verb;
    char *path; /* decoded and inert */
    struct call_facts facts;
    enum effect effect;
    json_t *body;      /* an object; empty for an upload, or where there was none */
    char *request_id;  /* NULL if it has none */
    char *credentials; /* its Authorization header, else its webhook token, else empty */
    char *thread_key;  /* from the query; NULL if it has none */
};

struct emulated_reply {
    int32_t status; /* 0 if there is none, and the connection is to be reset */
    const char *content_type;
    char *body;
    bool created_message, edited_message;
};

/*
 * Gives 0, or the status that rejects the request and the reason. Release the arrival either way,
 * and before the request.
 */
int32_t arrival_read(struct emulated_request *arrival, struct evhttp_request *request,
                     const struct behaviour *behaviour, struct error *error);
void arrival_release(struct emulated_request *arrival);

/* One line of JSON, with no token, key or header. */
void arrival_log(const struct emulated_request *arrival, enum fault fault,
                 const struct emulated_reply *answer, FILE *log);
