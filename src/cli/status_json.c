#include "cli/status_json.h"

#include "base/clock.h"
#include "cli/output.h"
#include "model/control_effect.h"
#include "model/diagnosis.h"
#include "model/key_warning.h"
#include "model/notice_failures.h"
#include "model/senders.h"
#include "model/timers.h"

#include <stdlib.h>

enum {
    MAX_SENDERS_LISTED = 100,
};

static void set_count(json_t *object, const char *name, int64_t count)
{
    json_object_set_new(object, name, json_integer(count));
}

static json_t *seconds_json(int64_t duration_ms)
{
    return duration_ms % MS_PER_S ? json_real((double)duration_ms / MS_PER_S)
                                  : json_integer(duration_ms / MS_PER_S);
}

static json_t *with_counters(json_t *object, const struct row *row, struct forecast forecast)
{
    set_count(object, "accepted", row->accepted);
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        set_count(object, outcome_name(outcome), row->calls[outcome]);
    set_count(object, "attempts", row->attempts);
    set_count(object, "http_429", row->http_429);
    set_count(object, "merged", row->merged);
    set_count(object, "muted", row->muted);
    set_count(object, "urgent_waiting", row->lane_status.urgent_waiting);
    set_count(object, "offered_per_min", row->offered_per_min);
    json_object_set_new(object, "clear_in_s",
                        forecast.outlook <= OUTLOOK_DRAINING ? seconds_json(forecast.clear_in_ms)
                                                             : json_null());
    return object;
}

static json_t *quotas_json(const struct row *row)
{
    json_t *quotas = json_array();
    for (size_t i = 0; i < row->quota_count; i++) {
        const struct quota_use *use = &row->quotas[i];
        json_array_append_new(
            quotas, json_pack("{s:s, s:I, s:I, s:o}", "name", quota_info(use->quota)->name, "used",
                              (json_int_t)use->used, "limit", (json_int_t)use->limit.count,
                              "window_s", seconds_json(use->limit.window_ms)));
    }
    return quotas;
}

static json_t *row_json(struct model *model, const struct snapshot *snapshot, const struct row *row)
{
    struct diagnosis diagnosis;
    diagnose(model, snapshot, row, &diagnosis);
    json_t *object =
        with_counters(json_pack("{s:s, s:o, s:s}", "name", row->subject.target.name, "label",
                                output_json_text(row->label), "state", row_state_name(row->state)),
                      row, diagnosis.forecast);
    set_count(object, "rate_per_min", row->attempts_per_min);
    set_count(object, "http_429_per_min", row->http_429_per_min);
    json_object_set_new(object, "oldest_s", seconds_json(row_oldest_age_ms(snapshot, row)));
    set_count(object, "backoff_ms", row_backoff_left_ms(snapshot, row));
    set_count(object, "retry", row->lane_status.backoff_number);
    const int64_t learned_per_hour = row->lane_status.learned_per_hour;
    json_object_set_new(object, "learned_per_min",
                        learned_per_hour ? json_real((double)learned_per_hour / 60) : json_null());
    json_object_set_new(object, "quotas", quotas_json(row));

    json_t *explanation = json_array();
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
        if (diagnosis.findings[finding].text[0])
            json_array_append_new(explanation, output_json_text(diagnosis.findings[finding].text));
    json_object_set_new(object, "explanation", explanation);
    return object;
}

static json_t *rows_json(struct model *model, const struct snapshot *snapshot,
                         const struct rows *rows, const struct target *target)
{
    json_t *list = json_array();
    for (size_t i = 0; i < rows->list.count; i++)
        if (row_is_within(&rows->list.items[i], target))
            json_array_append_new(list, row_json(model, snapshot, &rows->list.items[i]));
    return list;
}

static json_t *controls_json(const struct controls *controls, const struct target *target)
{
    json_t *list = json_array();
    for (size_t i = 0; i < controls->list.count; i++) {
        const struct control *control = &controls->list.items[i];
        if (!control_may_bear_on(control, target))
            continue;
        json_array_append_new(
            list,
            json_pack("{s:s, s:o, s:b, s:b, s:s, s:o, s:o, s:o, s:o, s:o}", "target",
                      control->target.name, "sender",
                      output_json_text(*control->sender.text ? control->sender.text : NULL),
                      "except_urgent", control->except_urgent, "has_pattern", control->has_pattern,
                      "action", control_action_name(control->action), "rate",
                      output_json_text(*control->rate.text ? control->rate.text : NULL), "since",
                      output_json_time(control->from_ms), "until",
                      output_json_time(control->until_ms), "by", output_json_text(control->by.text),
                      "reason", output_json_text(control->reason)));
    }
    return list;
}

static json_t *sender_json(const struct snapshot *snapshot, const struct sender_row *sender)
{
    json_t *object = json_pack("{s:o, s:s}", "name", output_json_text(sender->name.text), "state",
                               sender_state_word(snapshot, sender));
    set_count(object, "waiting", sender->waiting);
    set_count(object, "urgent_waiting", sender->urgent_waiting);
    set_count(object, "offered_per_min", sender->offered_per_min);
    set_count(object, "rate_per_min", sender->attempts_per_min);
    set_count(object, "http_429_per_min", sender->http_429_per_min);
    set_count(object, "muted_per_min", sender->muted_per_min);
    json_object_set_new(object, "oldest_s",
                        seconds_json(sender->waiting ? snapshot->at_ms - sender->oldest_ms : 0));
    return object;
}

static json_t *with_senders(json_t *status, struct model *model, const struct snapshot *snapshot,
                            const struct target *target)
{
    struct census census = {0};
    struct senders senders = {0};
    senders_read(model, snapshot, &census, &(struct senders_query){*target, "", MAX_SENDERS_LISTED},
                 &senders);
    json_t *list = json_array();
    for (size_t i = 0; i < senders.list.count; i++)
        json_array_append_new(list, sender_json(snapshot, &senders.list.items[i]));
    json_object_set_new(status, "senders", list);
    json_object_set_new(status, "senders_estimated", json_boolean(senders.estimated));
    free(senders.list.items);
    census_clear(&census);
    return status;
}

static json_t *gateway_json(struct model *model, const struct snapshot *snapshot)
{
    const struct record *record = &snapshot->present.record;
    json_t *gateway = json_pack("{s:b}", "running", snapshot->running);
    if (snapshot->present.running && record_clock_warning(record).text[0])
        json_object_set_new(gateway, "clock_ahead_s",
                            json_integer(-record->clock_ahead_ms / MS_PER_S));
    const struct destination_states states = notice_failures_read(model_store(model), snapshot);
    json_t *failures = json_object();
    for (enum destination each = 0; each < DESTINATION_COUNT; each++)
        if (*states.of[each].failure.text)
            json_object_set_new(failures, destination_setting(each),
                                output_json_text(states.of[each].failure.text));
    if (json_object_size(failures))
        json_object_set(gateway, "notice_failures", failures);
    json_decref(failures);
    if (key_warning(model_store(model), snapshot))
        json_object_set_new(gateway, "lacks_key", json_true());
    return gateway;
}

json_t *status_json(struct model *model, const struct snapshot *snapshot,
                    const struct target *target)
{
    const struct row totals = snapshot_row_of(model, snapshot, target);
    json_t *status = json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "at", output_json_time(snapshot->at_ms),
        "history_from", output_json_time(snapshot->present.record.history_from_ms), "gateway",
        gateway_json(model, snapshot), "totals",
        with_counters(json_object(), &totals, forecast_of(model, snapshot, &totals)), "spaces",
        rows_json(model, snapshot, &snapshot->spaces, target), "projects",
        rows_json(model, snapshot, &snapshot->projects, target), "controls",
        controls_json(&snapshot->controls, target), "planned",
        controls_json(&snapshot->planned, target));
    return with_senders(status, model, snapshot, target);
}
