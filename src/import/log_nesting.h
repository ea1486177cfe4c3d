/* An entry that tells of two requests, as when an app logs its own and its call to Chat. */
#pragma once

#include "import/log_entry.h"

/* Where an entry has several statuses, keeps the request of the object nearest to the Chat URL. */
void log_nesting_keep_chat_request(struct log_entry *entry);
