/* The one sender that caused an incident, where there is one. */
#pragma once

#include "report/page.h"

/* Whether one named sender made most of the calls to the space. Gives that sender. */
bool flooder_find(const struct report_page *page, const struct impact *space,
                  struct sender_filter *sender);
