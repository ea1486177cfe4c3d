/* A notification, as the text of messages. */
#pragma once

#include "message/alert_group.h"
#include "message/markup.h"

/*
 * Lists the alerts that are not told yet. If all are told, gives one message: the whole group if
 * that fits, and otherwise its title. There is at least one part, and each is within
 * MARKUP_PART_BYTES. Uses up the alerts' labels and annotations.
 */
struct markup_parts alert_text_write(struct alert_group *group);
