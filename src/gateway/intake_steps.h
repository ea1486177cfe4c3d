/* A request on its way to becoming a call, and the steps that several routes share. */
#pragma once

#include "gateway/exchange.h"
#include "gateway/submit.h"
#include "gateway/webhooks/webhook_route.h"

enum {
    TAKEN = 0,
};

struct intake {
    struct gateway *gateway;
    const struct arrival *arrival;
    struct evkeyvalq *headers;
    const char *verb;
    char *path;  /* ours, with the query cut off */
    char *query; /* or NULL */
    const char *chat_path;
    struct route route;
    struct webhook_route named; /* if it came to a named webhook */
    struct call_facts facts;
    const char *body;
    size_t body_size;
    char *unpacked;    /* the body, if it came packed */
    const char *plain; /* `unpacked`, or else the body */
    size_t plain_size;

    struct post post;
    enum acknowledgement acknowledgement;
    struct error error;
};

#define TURN_AWAY(intake, status, ...) (error_set(&(intake)->error, __VA_ARGS__), status)

/* Gives TAKEN, or the status to answer with. */
typedef int32_t intake_step(struct intake *intake);

/* Runs the steps, which end with NULL, until one turns the request away. */
int32_t intake_run_steps(struct intake *intake, intake_step *const *steps);

int32_t intake_read_own_parameters(struct intake *intake);
int32_t intake_read_wait(struct intake *intake);
int32_t intake_read_body(struct intake *intake);
/* For a body in Chat's own format. */
int32_t intake_check_body(struct intake *intake);
int32_t intake_check_size(struct intake *intake);
/* Makes one call of the request as it came. */
int32_t intake_accept_call(struct intake *intake);

/* Takes the parameter out of the query, and gives its value or NULL. */
char *intake_take_parameter(struct intake *intake, const char *name);
/* The path and query that go to Google, as a new string. */
char *intake_target(const struct intake *intake);
/* Takes the requests. Gives the first call's id, or 0 if there is no room. */
int64_t intake_submit(struct intake *intake, struct request **requests, size_t count);
