/* A what-if's answer, for people and for scripts. */
#pragma once

#include "cli/choice.h"
#include "whatif/whatif.h"

/* `config` gives the labels. */
void whatif_print(const struct choice *choice, const struct whatif *whatif,
                  const struct config *config);
void whatif_print_json(const struct choice *choice, const struct whatif *whatif);
