/* The actions of replay. */
#pragma once

#include "console/state/state.h"

/* To an instant, entering replay if need be. */
console_action replay_go_to;
/* By so many, which may be below zero. */
console_action replay_step, replay_shift_speed, replay_go_to_incident;
/* These take no argument. */
console_action replay_enter, replay_leave, replay_play_or_stop, replay_ask_time;

/* To its start, saying which it is. */
void replay_go_to_start_of(struct console *console, const struct incident *incident);
/* Brings the console's incidents up to date. */
bool replay_find_incidents(struct console *console);
