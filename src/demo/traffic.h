/* Plays the demo's script against a gateway, over HTTP. */
#pragma once

struct event_base;
struct traffic;

/* `url` is the gateway's, in plain HTTP. It plays while the loop runs. */
struct traffic *traffic_start(struct event_base *loop, const char *url);
void traffic_stop(struct traffic *traffic);
