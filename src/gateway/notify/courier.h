/*
 * Posts notices to the URL in notify.url_file, in order and until they are taken. It has a thread
 * of its own, so that it can also tell of an event loop that hangs on the disk.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

struct courier;

struct courier_report {
    bool has_delivered;    /* to the present URL */
    bool is_busy;          /* with a notice that does not wait for a retry */
    bool told_of_hang;     /* since the last report */
    struct phrase failure; /* of the last try; empty if that worked */
};

/* Posts `hang_body` if courier_report is not called for ten seconds. Takes that string. */
struct courier *courier_new(char *hang_body, struct error *error);
/* Gives up on what is left, and logs how much that is. */
void courier_free(struct courier *courier);

/* Waiting notices go to the new URL, after `greeting_body` unless that is NULL. Takes the body. */
void courier_set_url(struct courier *courier, const char *url, char *greeting_body);
/* Takes the body. If too many wait, the oldest is lost. */
void courier_post(struct courier *courier, char *body);
/* Ends a wait for a retry. */
void courier_hurry(struct courier *courier);
/* Also shows that the event loop is alive. */
struct courier_report courier_report(struct courier *courier);
