/* The sending core: HTTP in, the engine's pacing, libcurl out, and the record of it all. */
#pragma once

#include "config/config.h"

#include <event2/event.h>

struct gateway;

/* Whether a gateway could run on these settings, the files that they name included. */
bool gateway_check(const struct config *config, struct error *error);
/* Copies the settings. The gateway serves while `base` runs. `silent` turns the log off. */
struct gateway *gateway_open(struct event_base *base, const struct config *config,
                             const char *db_path, bool silent, struct error *error);
const char *gateway_url(const struct gateway *gateway);
/* Of gateway.tls_listen; empty if that is not set. */
const char *gateway_tls_url(const struct gateway *gateway);

/* Unless a write has been under way for seconds. Asking makes the gateway try a sync soon. */
bool gateway_disk_is_alive(const struct gateway *gateway);
/* On failure the old settings stay. */
bool gateway_reload(struct gateway *gateway, const struct config *config, struct error *error);
/* Reads the settings anew and calls gateway_reload. */
typedef bool gateway_reloader(void *context, struct error *error);
/* Sets what `chatquota reload` runs. Until this is called, the gateway refuses that command. */
void gateway_set_reloader(struct gateway *gateway, gateway_reloader *reloader, void *context);

/* Answers callers, then ends the loop once attempts finish. A second call cuts attempts short. */
void gateway_stop(struct gateway *gateway);
/* As gateway_stop, but on systemd's sockets or behind a proxy, serves connected callers first. */
void gateway_hand_over(struct gateway *gateway);
/* Frees a gateway that has stopped. Fails if the end of the run could not be recorded. */
bool gateway_close(struct gateway *gateway, struct error *error);
