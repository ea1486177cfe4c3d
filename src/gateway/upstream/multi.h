/* A libcurl multi handle, driven by a libevent loop. */
#pragma once

#include <curl/curl.h>
#include <event2/event.h>

struct multi;

typedef void multi_receiver(void *context, CURL *easy, CURLcode result);

struct multi *multi_new(struct event_base *base, multi_receiver *receiver, void *context);
/* Remove the transfers first. */
void multi_free(struct multi *multi);
/* Frees the handle and closes its connections, once the last transfer has been removed. */
void multi_retire(struct multi *multi);

void multi_add(struct multi *multi, CURL *easy);
void multi_remove(struct multi *multi, CURL *easy);
void multi_set(struct multi *multi, CURLMoption option, long value);
