/* The actions that move about the views and change nothing in the database. */
#pragma once

#include "console/state/state.h"

/* By so many, which may be below zero. */
console_action navigate_lines, navigate_pages, navigate_tabs;
/* To a view. */
console_action navigate_to_tab;
/* These take no argument. */
console_action navigate_open, navigate_back, navigate_filter, navigate_sort, navigate_zoom,
    navigate_help, navigate_repaint, navigate_suspend, navigate_quit;
