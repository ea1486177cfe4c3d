/* Turning a setting's text into its value. */
#pragma once

#include "base/error.h"
#include "config/settings.h"

/* Writes `*value`, whose type the setting gives, only on success. Text values point at `text`. */
bool value_parse(const struct setting *setting, const char *text, void *value, struct error *error);
bool value_parse_flag(const char *text, bool *flag, struct error *error);
bool value_url_is_loopback(const char *url);
/* Whether what is sent there stays private: over https, or over http to loopback. */
bool value_url_is_private(const char *url);
