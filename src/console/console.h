/* The console: the live screen, and the replay of any past instant. */
#pragma once

#include "console/state/playback.h"
#include "model/model.h"

/* {0} is the live console with its controls. */
struct console_options {
    bool read_only;
    bool demo;     /* the header says so */
    bool replay;   /* start in replay; a history that no gateway writes always does */
    int64_t at_ms; /* where the replay starts; 0 for the start of history */
    double speed;  /* of the replay, as a multiple of real time; 0 is stopped */
};

/* Fails if there is no terminal, or if TERM names none that can show the console. */
bool console_check_terminal(struct error *error);

/*
 * Runs until the user quits, the terminal goes away, or SIGINT, SIGTERM or SIGHUP comes; all of
 * these are success. The terminal and the signal handlers are left as they were found.
 */
bool console_run(struct model *model, const struct console_options *options, struct error *error);
