/* The steps for a body in the format of Slack's incoming webhooks. */
#pragma once

#include "gateway/intake_steps.h"

int32_t intake_check_slack_query(struct intake *intake);
/* Converts the body, and makes a call of each message. */
int32_t intake_accept_slack(struct intake *intake);
/* If a body that was turned away is Slack's, says so in place of the error. */
void intake_point_to_slack(struct intake *intake);
