/* The one sender that caused an incident, where there is one. */
#pragma once

#include "report/page.h"

/* Whether one named sender made most of the calls to the worst-hit space. Gives the two. */
bool flooder_find(const struct report_page *page, struct target *space,
                  struct sender_filter *sender);
