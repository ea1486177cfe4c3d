#include "gateway/intake_slack.h"

#include "chat/url.h"
#include "message/slack.h"

#include <jansson.h>
#include <stdlib.h>

/* One body can become several messages, which could not share a caller's id. */
int32_t intake_check_slack_query(struct intake *intake)
{
    char *rest = mem_text(intake->query ? intake->query : "");
    url_remove_parameter(rest, "threadKey");
    url_remove_parameter(rest, "messageReplyOption");
    const bool understood = !rest[strspn(rest, "&")];
    free(rest);
    return understood ? TAKEN
                      : TURN_AWAY(intake, 400,
                                  "of Google's parameters, Slack's route takes only threadKey and "
                                  "messageReplyOption");
}

static struct request *request_for(const struct intake *intake, const char *text)
{
    json_t *message = mem_checked(json_pack("{s:s}", "text", text));
    char *target = intake_target(intake);
    struct request *request = webhook_request("POST", target, message);
    free(target);
    json_decref(message);
    return request;
}

int32_t intake_accept_slack(struct intake *intake)
{
    struct markup_parts parts = {0};
    if (!slack_read(intake->plain, intake->plain_size, &parts, &intake->error))
        return 400;
    ARRAY(struct request *) requests = {0};
    for (size_t i = 0; i < parts.texts.count; i++)
        *ARRAY_PUSH(&requests) = request_for(intake, parts.texts.items[i]);
    markup_parts_release(&parts);
    intake->post.id_slot = ID_IN_QUERY;
    intake->post.wants_mention = true;
    intake->acknowledgement = ACKNOWLEDGE_AS_SLACK;
    const int64_t id = intake_submit(intake, requests.items, requests.count);
    free(requests.items);
    return id ? TAKEN : 503;
}

void intake_point_to_slack(struct intake *intake)
{
    struct message *message = message_parse(intake->body, intake->body_size);
    message_check_not_slack(message, &intake->error);
    message_free(message);
}
