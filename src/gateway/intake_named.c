#include "gateway/intake_named.h"

#include "config/value.h"
#include "gateway/http/headers.h"
#include "gateway/intake_slack.h"
#include "gateway/webhooks/alerts.h"

#include <stdlib.h>

enum {
    /* Alertmanager sends a whole group at once: this is some 15,000 alerts. */
    MAX_NOTIFICATION_BYTES = 8 << 20,
};

static int32_t classify(struct intake *intake)
{
    intake->facts =
        webhook_route_facts(&intake->named, intake->arrival, intake->query, &intake->route);
    intake->facts.queued = true;
    intake->chat_path = intake->named.webhook->path;
    return TAKEN;
}

/* `selftest` asks for a relayed call, so that what Google rejects is not left dead. */
static int32_t classify_message(struct intake *intake)
{
    char *relay = intake->query ? intake_take_parameter(intake, "chatquota_relay") : NULL;
    classify(intake);
    intake->facts.queued = !relay || strcmp(relay, "true") != 0;
    if (intake->facts.queued && headers_list_has(intake->headers, "Prefer", "respond-async"))
        intake->acknowledgement = ACKNOWLEDGE_WITH_202;
    free(relay);
    return TAKEN;
}

/* `send --urgent` asks for the mention. Another caller's message is left as it is. */
static int32_t read_mention(struct intake *intake)
{
    char *mention = intake->query ? intake_take_parameter(intake, "chatquota_mention") : NULL;
    const bool is_flag =
        !mention || value_parse_flag(mention, &intake->post.wants_mention, &intake->error);
    free(mention);
    return is_flag ? TAKEN : TURN_AWAY(intake, 400, "chatquota_mention must be true or false");
}

static int32_t check_message_query(struct intake *intake)
{
    return webhook_route_check_query(intake->query, &intake->error) ? TAKEN : 400;
}

static int32_t check_notification_query(struct intake *intake)
{
    return intake->query && *intake->query
               ? TURN_AWAY(
                     intake, 400,
                     "Alertmanager's route takes only key, chatquota_urgent and chatquota_sender")
               : TAKEN;
}

static int32_t read_notification(struct intake *intake)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(intake->arrival->http);
    intake->body_size = evbuffer_get_length(input);
    if (intake->body_size > MAX_NOTIFICATION_BYTES)
        return TURN_AWAY(
            intake, 413,
            "the body is over %d bytes; set max_alerts in Alertmanager, or group by more labels",
            MAX_NOTIFICATION_BYTES);
    intake->body = intake->body_size ? (const char *)evbuffer_pullup(input, -1) : "";
    return TAKEN;
}

static int32_t accept_notification(struct intake *intake)
{
    struct alerts *alerts = intake->gateway->alerts;
    const struct alert_post post = {intake->arrival, &intake->named,    &intake->facts.place,
                                    intake->body,    intake->body_size, intake->post.urgent};
    struct alert_messages messages;
    if (!alerts_read(alerts, &post, &messages, &intake->error)) {
        intake_point_to_slack(intake);
        return 400;
    }
    if (!messages.requests.count)
        return TAKEN;
    intake->post.urgent |= messages.urgent_fires;
    intake->post.quietly_urgent = messages.urgent;
    intake->post.wants_mention = messages.fires;
    intake->post.id_slot = ID_IN_QUERY;
    intake->post.alert = messages.hashes;
    intake->post.wait = WAIT_IF_FIRST;
    const int64_t id = intake_submit(intake, messages.requests.items, messages.requests.count);
    free(messages.requests.items);
    alerts_note_call(alerts, &messages, id);
    return id ? TAKEN : 503;
}

static const struct {
    const char *subpath; /* what follows /webhooks/NAME */
    intake_step *steps[10];
} routes[] = {
    {"",
     {classify_message, read_mention, intake_read_own_parameters, check_message_query,
      intake_read_wait, intake_read_body, intake_check_body, intake_check_size, intake_accept_call,
      NULL}},
    {"/alertmanager",
     {classify, intake_read_own_parameters, check_notification_query, read_notification,
      intake_check_size, accept_notification, NULL}},
    {"/slack",
     {classify, intake_read_own_parameters, intake_check_slack_query, intake_read_wait,
      intake_read_body, intake_check_size, intake_accept_slack, NULL}},
};

int32_t intake_serve_named(struct intake *intake)
{
    const char *path = text_after(intake->path, WEBHOOK_ROUTE);
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(strchrnul(path, '/'), routes[i].subpath) != 0)
            continue;
        const int32_t status =
            webhook_route_find(intake->gateway->webhooks, intake->gateway->config, intake->arrival,
                               path, intake->query, &intake->named, &intake->error);
        return status == TAKEN ? intake_run_steps(intake, routes[i].steps) : status;
    }
    return TURN_AWAY(intake, 404,
                     "a named webhook's paths are /webhooks/NAME, /webhooks/NAME/alertmanager and "
                     "/webhooks/NAME/slack");
}
