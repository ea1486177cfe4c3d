/* A file that holds a secret URL or key. No error here quotes the file. */
#pragma once

#include "base/error.h"

enum {
    MAX_SECRET_BYTES = 4096,
};

/* The file holds one word, with any white space around it. `setting` names it in errors. */
bool secret_file_read(const char *setting, const char *given_path, char word[MAX_SECRET_BYTES + 1],
                      struct error *error);
/* Whether a gateway might read the file though this process cannot. The path may be NULL. */
bool secret_file_is_out_of_reach(const char *given_path);
