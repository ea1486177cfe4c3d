#include "gateway/notify/lookout.h"

#include "base/clock.h"
#include "gateway/notify/plain_text.h"
#include "gateway/notify/quota_watch.h"
#include "model/call_text.h"
#include "store/failures.h"
#include "store/outbox.h"
#include "store/tally.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* A space takes a call a second, and the next death would otherwise wait for a minute. */
    GATHER_DEATHS_MS = 1500,
    MAX_FAILURE_BYTES = 400,
    MAX_RESUMED_DEATHS = 2000,
};

enum trouble_kind {
    TROUBLE_CRASH,
    TROUBLE_STORAGE,
    TROUBLE_HANG,
    TROUBLE_DEAD,
    TROUBLE_REVOKED,
    TROUBLE_HELD,
    TROUBLE_LATE,
    TROUBLE_QUOTA,
    TROUBLE_KIND_COUNT,
};

static const struct trouble_words words[TROUBLE_KIND_COUNT] = {
    [TROUBLE_CRASH] = {"the gateway has started after a crash.", NULL, NULL, NULL},
    [TROUBLE_STORAGE] = {"the disk or the database is failing.", "the database has recovered.",
                         NULL, "queued calls are taken again"},
    [TROUBLE_HANG] = {"the gateway has recovered.", NULL, NULL, NULL},
    [TROUBLE_DEAD] = {"calls are dead.", "dead calls are cleared.", "died", "no call is dead"},
    [TROUBLE_REVOKED] = {"a credential looks revoked.", "a credential works again.", NULL,
                         "Google takes its messages again"},
    [TROUBLE_HELD] = {"urgent calls are held.", "urgent calls are no longer held.", NULL,
                      "no urgent call is overdue"},
    [TROUBLE_LATE] = {"calls are late.", "calls are no longer late.", NULL, "no call is late"},
    [TROUBLE_QUOTA] = {"a quota is nearly used up.", "a quota has room again.", NULL,
                       "use is back under 80% of each quota"},
};

struct lookout {
    struct lookout_host host;
    struct troubles troubles[TROUBLE_KIND_COUNT];
    struct quota_watch quotas;
    int64_t surveyed_ms;
};

static int64_t steady_ms(void)
{
    return clock_steady_us() / US_PER_MS;
}

static void see(struct lookout *lookout, enum trouble_kind kind, struct sighting sighting)
{
    if (!destinations_exist(lookout->host.destinations))
        return;
    sighting.label = config_label(*lookout->host.config, &sighting.target);
    troubles_see(&lookout->troubles[kind], &sighting, steady_ms());
}

/* For a trouble of the whole gateway that is over by the time that it is known. */
static void see_past(struct lookout *lookout, enum trouble_kind kind, struct sentence what)
{
    const struct target all = target_of(TARGET_ALL, "");
    see(lookout, kind, (struct sighting){.target = all, .what = what});
    troubles_end(&lookout->troubles[kind], &all, NULL, 0);
}

static char *read_page(void *context, int64_t call_id)
{
    const struct lookout_host *host = context;
    struct store *store = host->reader(host->context);
    if (!store)
        return NULL;
    store_begin_read(store);
    char *text = call_text_read(store, call_id);
    if (store_end(store, &(struct error){""}))
        return text;
    free(text);
    return NULL;
}

/* The text is read at once, since an order may erase it before the notice goes. */
static void quote(struct lookout *lookout, enum trouble_kind kind, const struct target *target,
                  int64_t call_id)
{
    quotes_add(&lookout->troubles[kind].quotes, target, call_id);
    quotes_read(&lookout->troubles[kind].quotes, read_page, &lookout->host);
}

static struct death death_of(const struct change *change)
{
    return (struct death){.end_reason = change->end.reason, .status = change->end.status};
}

static struct sentence death_cure(const struct death *death, bool had_bearer, const char *target)
{
    if (had_bearer && death->status == 401)
        return sentence_of("put a fresh bearer token in a file, and run `chatquota queue retry %s "
                           "--token-file FILE`",
                           target);
    if (death->end_reason == END_NO_KEY)
        return sentence_of(
            "put gateway.key_file back with mode 600, and run `chatquota queue retry %s`", target);
    if (death->end_reason == END_NO_WEBHOOK || death->end_reason == END_OTHER_SPACE)
        return sentence_of("and run `chatquota queue retry %s --via WEBHOOK`", target);
    return sentence_of("mend the cause, and run `chatquota queue retry %s`", target);
}

/* Only the cure for a 401 depends on the answer, so no other death costs a read. */
static bool died_with_bearer(const struct lookout_host *host, const struct change *change)
{
    struct store *store = change->end.status == 401 ? host->reader(host->context) : NULL;
    if (!store)
        return false;
    store_begin_read(store);
    const bool has_bearer = outbox_has_bearer(store, change->call_id);
    return store_end(store, &(struct error){""}) && has_bearer;
}

static void note_death(struct lookout *lookout, const struct place *place, struct death death,
                       int64_t call_id, bool urgent, bool had_bearer)
{
    const struct target target = place_target(place);
    const struct sentence what =
        sentence_of("%s. See `chatquota queue list %s --dead`, %s.", death_cause(&death).text,
                    target.name, death_cure(&death, had_bearer, target.name).text);
    see(lookout, TROUBLE_DEAD, (struct sighting){.target = target, .calls = 1, .what = what});
    if (urgent)
        quote(lookout, TROUBLE_DEAD, &target, call_id);
}

static void note_own_change(struct lookout *lookout, const struct change *change, bool dies)
{
    struct destinations *destinations = lookout->host.destinations;
    const struct stored_attempt *attempt = &change->attempt;
    if (dies) {
        const struct death death = death_of(change);
        destinations_note_attempt(destinations, death_story(&death).text);
    } else if (change->kind == CHANGE_END && change->end.reason == END_DELIVERED) {
        destinations_note_attempt(destinations, "");
    } else if (change->kind == CHANGE_REPLY && attempt->cause != CAUSE_NONE) {
        destinations_note_attempt(destinations, attempt_result(attempt).text);
    }
}

void lookout_note_change(struct lookout *lookout, const struct change *change)
{
    if (!destinations_exist(lookout->host.destinations))
        return;
    const bool dies = change->kind == CHANGE_END &&
                      outcome_of_end(change->end.reason, change->facts.queued) == OUTCOME_DEAD;
    if (change->is_notice)
        note_own_change(lookout, change, dies);
    else if (dies)
        note_death(lookout, &change->facts.place, death_of(change), change->call_id, change->urgent,
                   died_with_bearer(&lookout->host, change));
    else if (change->kind == CHANGE_SEND)
        quota_watch_count(&lookout->quotas, change->facts.place.project, change->attempt.quotas);
}

static struct sentence revocation_cure(const struct credential_reply *reply, const char *space)
{
    if (*reply->webhook)
        return sentence_of("Put a new URL in the url_file of [webhook %s], then run `chatquota "
                           "reload` and `chatquota queue retry %s`.",
                           reply->webhook, space);
    char *sender = plain_text_line(*reply->sender ? reply->sender : "the sender");
    const struct sentence cure =
        reply->has_bearer
            ? sentence_of("Give %s a new bearer token, and its dead calls too with `chatquota "
                          "queue retry %s --token-file FILE`.",
                          sender, space)
            : sentence_of(
                  "Give %s a new token. Send a webhook's dead calls through a named webhook "
                  "with `chatquota queue retry %s --via WEBHOOK`.",
                  sender, space);
    free(sender);
    return cure;
}

void lookout_note_revoked(struct lookout *lookout, const struct credential_reply *reply)
{
    if (sender_is_gateway(reply->sender))
        return;
    const struct target target = place_target(reply->place);
    see(lookout, TROUBLE_REVOKED,
        (struct sighting){.target = target,
                          .culprit = *reply->webhook ? reply->webhook : reply->sender,
                          .calls = reply->is_news,
                          .what = sentence_of("Google rejected %" PRId64
                                              " messages in a row with HTTP %d. %s",
                                              reply->rejected_in_a_row, (int)reply->status,
                                              revocation_cure(reply, target.name).text)});
}

void lookout_note_delivered(struct lookout *lookout, const struct credential_reply *reply)
{
    struct troubles *revoked = &lookout->troubles[TROUBLE_REVOKED];
    if (!map_count(&revoked->by_target) || sender_is_gateway(reply->sender))
        return;
    const struct target target = place_target(reply->place);
    troubles_end(revoked, &target, reply->sender, steady_ms());
    if (*reply->webhook)
        troubles_end(revoked, &target, reply->webhook, steady_ms());
}

/* What holds the calls, and the command that helps. */
static struct sentence hold_story(const struct hold *hold, const struct target *target)
{
    char holder[2 * TARGET_SIZE];
    if (hold->kind == HOLD_NONE)
        return sentence_of(". See `chatquota status %s`.", target->name);
    hold_describe(hold, holder, sizeof holder);
    if (hold->of_sender)
        return sentence_of(", held by %s. `chatquota status %s` names the sender, for `chatquota "
                           "resume %s --sender`, and says what holds any other calls.",
                           holder, target->name, hold->owner.name);
    if (hold->kind == HOLD_PAUSE || hold->kind == HOLD_THROTTLE)
        return sentence_of(", held by %s. Lift that with `chatquota resume %s`.", holder,
                           hold->owner.name);
    return sentence_of(", held by %s%s. See why, and who sends, with `chatquota status %s`.",
                       holder, hold->kind == HOLD_BACKOFF ? ", after failed attempts" : "",
                       target->name);
}

static struct phrase late_after(const struct lookout *lookout)
{
    return duration_exact((*lookout->host.config)->gateway.late_after_ms);
}

void lookout_note_late(struct lookout *lookout, const struct target *target,
                       const struct hold *hold, int64_t waiting)
{
    see(lookout, TROUBLE_LATE,
        (struct sighting){.target = *target,
                          .what =
                              sentence_of("%s waiting. The oldest has waited for over %s%s",
                                          count_of(waiting, "call").text, late_after(lookout).text,
                                          hold_story(hold, target).text)});
}

void lookout_note_not_late(struct lookout *lookout, const struct target *target)
{
    troubles_end(&lookout->troubles[TROUBLE_LATE], target, NULL, steady_ms());
}

void lookout_note_crash(struct lookout *lookout, int64_t down_ms, int64_t quiet_ms)
{
    lookout->troubles[TROUBLE_CRASH].earliest_ms = steady_ms() + quiet_ms;
    see_past(lookout, TROUBLE_CRASH,
             sentence_of("It was down for %s, and now sends the calls that were queued. See its "
                         "log for the cause, and `chatquota status --check` for dead calls.",
                         duration_brief(down_ms).text));
}

struct resumption {
    struct lookout *lookout;
    struct store *store;
    int64_t untold_from_ms, deaths;
};

static bool resume_death(void *context, const struct stored_call *call, const struct death *death)
{
    struct resumption *resumption = context;
    struct troubles *troubles = resumption->lookout->troubles;
    const struct target target = call_target(call);
    const struct sighting sighting = {.target = target,
                                      .label =
                                          config_label(*resumption->lookout->host.config, &target),
                                      .culprit = call->details.sender.text};
    if (!sender_is_gateway(sighting.culprit)) {
        troubles_resume(&troubles[TROUBLE_DEAD], &sighting, steady_ms());
        if (death->died_ms >= resumption->untold_from_ms)
            note_death(resumption->lookout, &call->facts.place, *death, call->id,
                       call->details.urgent, outbox_has_bearer(resumption->store, call->id));
        const int64_t space_id = subject_find(resumption->store, &target, NULL).id;
        if (failures_show_revocation(resumption->store, space_id, NEVER - 1))
            troubles_resume(&troubles[TROUBLE_REVOKED], &sighting, steady_ms());
    }
    return ++resumption->deaths < MAX_RESUMED_DEATHS;
}

void lookout_resume(struct lookout *lookout, struct store *store, int64_t untold_from_ms)
{
    deaths_up_to(store, NEVER, NEVER - 1, resume_death,
                 &(struct resumption){lookout, store, untold_from_ms, 0});
}

/* The overdue urgent calls of a space's lanes together. */
struct held_space {
    struct sighting sighting;
    struct hold hold;
    int64_t count;
};

struct held_survey {
    struct lookout *lookout;
    struct map spaces;
};

static void add_overdue(void *context, const struct overdue_call *call)
{
    struct held_survey *survey = context;
    if (sender_is_gateway(call->sender))
        return;
    const struct target target = place_target(call->place);
    struct held_space *space = map_get_text(&survey->spaces, target.name);
    if (!space) {
        space = mem_zeroed(sizeof *space);
        *space = (struct held_space){.sighting.target = target, .hold = call->hold};
        map_put_text(&survey->spaces, target.name, space);
    }
    space->count += call->count;
    space->sighting.calls += call->is_new;
    if (call->is_new)
        quote(survey->lookout, TROUBLE_HELD, &target, call->id);
}

static void survey_held(struct lookout *lookout)
{
    struct held_survey survey = {.lookout = lookout};
    engine_survey_overdue(core_engine(lookout->host.core), core_now(lookout->host.core).us,
                          (*lookout->host.config)->gateway.late_after_ms * US_PER_MS, add_overdue,
                          &survey);
    struct held_space *space;
    MAP_EACH (space, &survey.spaces) {
        space->sighting.what = sentence_of(
            "%s waiting for over %s%s", count_of(space->count, "urgent call").text,
            late_after(lookout).text, hold_story(&space->hold, &space->sighting.target).text);
        see(lookout, TROUBLE_HELD, space->sighting);
    }
    map_clear(&survey.spaces, free);
}

static void see_strain(void *lookout, const struct quota_strain *strain)
{
    see(lookout, TROUBLE_QUOTA,
        (struct sighting){
            .target = strain->project,
            .what = sentence_of("over 80%% of the %s quota of %s for five minutes, and now %" PRId64
                                "%%. See who sends with `chatquota status %s`, and slow a space "
                                "with `chatquota throttle`.",
                                quota_info(strain->quota)->name, rate_format(strain->limit).text,
                                strain->percent, strain->project.name)});
}

static void see_storage_failure(struct lookout *lookout, const char *failure)
{
    char *line = plain_text_line(failure);
    see(lookout, TROUBLE_STORAGE,
        (struct sighting){
            .target = target_of(TARGET_ALL, ""),
            .what = sentence_of("Queued calls are turned away, because %.*s. Free or mend "
                                "the disk, then run `chatquota status --check`.",
                                (int)text_cut(line, MAX_FAILURE_BYTES), line)});
    free(line);
}

static bool has_no_dead_call(void *context, const struct target *target)
{
    struct store *store = context;
    struct tally tally = {0};
    store_begin_read(store);
    subject_find(store, target, &tally);
    return store_end(store, &(struct error){""}) && !tally.calls[OUTCOME_DEAD];
}

static void find_troubles(struct lookout *lookout, struct storage_state storage)
{
    const int64_t from_ms = steady_ms();
    if (storage.failure)
        see_storage_failure(lookout, storage.failure);
    survey_held(lookout);
    quota_watch_survey(&lookout->quotas, (*lookout->host.config)->limits, from_ms, see_strain,
                       lookout);
    static const enum trouble_kind surveyed[] = {TROUBLE_STORAGE, TROUBLE_HELD, TROUBLE_QUOTA};
    for (size_t i = 0; i < COUNT_OF(surveyed); i++)
        troubles_end_unseen(&lookout->troubles[surveyed[i]], from_ms);

    struct store *store = lookout->host.reader(lookout->host.context);
    if (store && storage.is_current)
        troubles_review(&lookout->troubles[TROUBLE_DEAD], has_no_dead_call, store, from_ms);
}

static void forget_all(struct lookout *lookout)
{
    for (enum trouble_kind kind = 0; kind < TROUBLE_KIND_COUNT; kind++)
        troubles_clear(&lookout->troubles[kind]);
    quota_watch_release(&lookout->quotas);
}

void lookout_survey(struct lookout *lookout, struct storage_state storage, bool is_last)
{
    struct destinations *destinations = lookout->host.destinations;
    if (!destinations_exist(destinations)) {
        forget_all(lookout);
        return;
    }
    if (destinations_told_of_hang(destinations))
        see_past(lookout, TROUBLE_HANG,
                 sentence_of("It hung for %s, and now takes and sends calls again.",
                             duration_brief(steady_ms() - lookout->surveyed_ms).text));
    lookout->surveyed_ms = steady_ms();
    find_troubles(lookout, storage);
    const int64_t now_ms = steady_ms();
    for (enum trouble_kind kind = 0; kind < TROUBLE_KIND_COUNT; kind++) {
        quotes_read(&lookout->troubles[kind].quotes, read_page, &lookout->host);
        const struct bulletin bulletin = troubles_tell(&lookout->troubles[kind], is_last, now_ms);
        if (bulletin.text)
            destinations_post(destinations, bulletin);
    }
    destinations_advance(destinations);
}

struct lookout *lookout_new(const struct lookout_host *host)
{
    struct lookout *lookout = mem_zeroed(sizeof *lookout);
    lookout->host = *host;
    for (enum trouble_kind kind = 0; kind < TROUBLE_KIND_COUNT; kind++)
        lookout->troubles[kind].words = &words[kind];
    lookout->troubles[TROUBLE_DEAD].gather_ms = GATHER_DEATHS_MS;
    return lookout;
}

void lookout_free(struct lookout *lookout)
{
    if (lookout)
        forget_all(lookout);
    free(lookout);
}
