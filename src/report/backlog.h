/* When a backlog began, and what held its calls. */
#pragma once

#include "report/page.h"

/* When calls began to wait, if any then ran late; else the incident's start. */
int64_t backlog_began_ms(const struct report_page *page, const struct incident *incident);
/* What held the most late calls of a CAUSE_BACKLOG incident. */
enum hold_kind backlog_main_hold(const struct report_page *page, const struct incident *incident);
/* The evidence for CAUSE_BACKLOG. */
void report_write_backlog(const struct report_page *page, const struct incident *incident);
