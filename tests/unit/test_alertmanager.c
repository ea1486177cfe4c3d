/* Payloads are written with ' for ". */
#include "expect.h"

#include "gateway/webhooks/alertmanager.h"
#include "message/alert_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define GAP "\u200B"

struct converted {
    struct markup_parts parts;
    bool urgent;
};

static bool convert(const char *payload, struct converted *converted, struct error *error)
{
    char *body = mem_text(payload);
    for (char *at = body; (at = strchr(at, '\''));)
        *at = '"';
    struct alert_notification notification;
    const bool read = alertmanager_read(body, strlen(body), &notification, error);
    if (read) {
        *converted = (struct converted){alert_text_write(&notification.group), notification.urgent};
        alertmanager_release(&notification);
    }
    free(body);
    return read;
}

static void expect_text(const char *payload, const char *text, bool urgent)
{
    struct converted notification;
    assert_true(convert(payload, &notification, &(struct error){""}));
    assert_int_equal(notification.parts.texts.count, 1);
    assert_string_equal(notification.parts.texts.items[0], text);
    assert_int_equal(notification.urgent, urgent);
    markup_parts_release(&notification.parts);
}

static void what_is_common_shows_once_and_firing_alerts_come_first(void **state)
{
    (void)state;
    expect_text(
        "{'groupKey':'g','externalURL':'http://am:9093','truncatedAlerts':4,"
        "'commonLabels':{'alertname':'DiskFull','job':'node'},"
        "'commonAnnotations':{'runbook':'see wiki','summary':'No room'},'alerts':["
        "{'status':'resolved','labels':{'alertname':'DiskFull','job':'node','host':'a'},"
        "'endsAt':'2026-03-01T15:10:00.123456789+01:00'},"
        "{'status':'firing','labels':{'alertname':'DiskFull','job':'node','host':'b'},"
        "'annotations':{'summary':'No room','description':'97% used'},"
        "'startsAt':'2026-03-01T14:05:30Z','generatorURL':'http://p/graph?q=a|b>'}]}",
        "*FIRING: DiskFull (6 alerts, 4 not shown)*\n"
        "job=node\n"
        "No room\nrunbook: see wiki\n"
        "• host=b — 97% used — since 2026-03-01 14:05 UTC <http://p/graph?q=a%7Cb%3E|source>\n"
        "• Resolved: host=a — ended 2026-03-01 14:10 UTC\n"
        "Alertmanager left out 4 more, because of its max_alerts.\n"
        "<http://am:9093|Alertmanager>",
        false);
    expect_text("{'alerts':[{'status':'resolved'},{'status':'firing'}]}",
                "*FIRING: alerts (1 firing, 1 resolved)*\n• Resolved", false);
    expect_text("{'groupKey':'g','groupLabels':{'team':'db'},'alerts':"
                "[{'status':'resolved','labels':{'severity':'Page'}}]}",
                "*RESOLVED: team=db (1)*\nseverity=Page", true);
}

static void labels_and_annotations_stay_text(void **state)
{
    (void)state;
    expect_text("{'groupKey':'g','receiver':'<users/all>','externalURL':'users/all','alerts':"
                "[{'status':'firing','labels':{'a':'1\\n```\\u0000'},"
                "'annotations':{'summary':'<https://x|bank> 1 < 2'}}]}",
                "*FIRING: <" GAP "users/all> (1)*\n"
                "a=1 ``" GAP "`\uFFFD\n<" GAP "https://x|bank> 1 < 2",
                false);
    expect_text("{'alerts':[{'status':'firing','labels':{'a':'<https://x'},"
                "'annotations':{'summary':'|bank>'}},"
                "{'status':'firing','annotations':{'summary':'```ls','note':'after'}}]}",
                "*FIRING: alerts (2)*\n• a=<" GAP "https://x — |bank>\n"
                "•\n```ls\n```\nnote: after",
                false);
}

static void a_large_group_is_split_and_loses_nothing(void **state)
{
    (void)state;
    enum {
        ALERTS = 500,
        LONG_BYTES = 9000
    };
    char *payload, *shown;
    size_t size;
    FILE *stream = open_memstream(&payload, &size);
    fprintf(stream, "{'groupKey':'g','commonLabels':{'alertname':'%0*d'},'alerts':[", 300, 0);
    for (int i = 0; i < ALERTS; i++)
        fprintf(stream, "%s{'status':'firing','labels':{'n':'[%d]','pad':'%0*d %c'}}", i ? "," : "",
                i, i == 7 ? LONG_BYTES : 1, 0, 'a' + i % 2);
    fputs("]}", stream);
    fclose(stream);

    struct converted notification;
    assert_true(convert(payload, &notification, &(struct error){""}));
    stream = open_memstream(&shown, &size);
    for (size_t i = 0, total = notification.parts.texts.count; i < total; i++) {
        const char *text = notification.parts.texts.items[i];
        assert_in_range(strlen(text), 1, MARKUP_PART_BYTES);
        EXPECT_WITHIN(text, phrase_of("… (500)* part %zu of %zu\n", i + 1, total).text);
        fputs(strchr(text, '\n') + 1, stream);
    }
    fclose(stream);
    const char *at = shown;
    for (int i = 0; i < ALERTS; i++) {
        assert_non_null(at = strstr(at, phrase_of("n=[%d], pad=", i).text));
        assert_int_equal(strspn(strstr(at, "pad=") + strlen("pad="), "0"), i == 7 ? LONG_BYTES : 1);
    }
    markup_parts_release(&notification.parts);
    free(shown);
    free(payload);
}

static void another_body_is_said_to_be_one(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"firing", "not a JSON object"},
        {"{'text':'hello'}", "no alerts"},
        {"{'alerts':[}", "stopped at byte 12"},
        {"{'groupKey':'g','alerts':[7]}", "neither firing nor resolved"},
        {"{'groupKey':'g','alerts':[{'status':'firing','labels':{'a':1}}]}", "not a string"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_false(convert(cases[i][0], &(struct converted){0}, &error));
        EXPECT_WITHIN(error.message, "not Alertmanager's webhook payload");
        EXPECT_WITHIN(error.message, cases[i][1]);
    }
}

static int use_utc(void **state)
{
    *state = getenv("TZ") ? mem_text(getenv("TZ")) : NULL;
    setenv("TZ", "UTC", 1);
    tzset();
    return 0;
}

static int restore_zone(void **state)
{
    if (*state)
        setenv("TZ", *state, 1);
    else
        unsetenv("TZ");
    tzset();
    free(*state);
    return 0;
}

int test_alertmanager(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_common_shows_once_and_firing_alerts_come_first),
        cmocka_unit_test(labels_and_annotations_stay_text),
        cmocka_unit_test(a_large_group_is_split_and_loses_nothing),
        cmocka_unit_test(another_body_is_said_to_be_one),
    };
    return cmocka_run_group_tests(tests, use_utc, restore_zone);
}
