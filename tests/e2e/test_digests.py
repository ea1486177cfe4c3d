"""How a merged message reads, through the real gateway."""

import json
import re
import textwrap
from datetime import datetime, timedelta, timezone

import pytest
from support import ROOT, Reply, google_error, unfold
from support.wire import ASYNC, HOOK, QUICK

MERGING = {**QUICK, "merge.after": "0s"}
TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"


def deliver(gateway, messages):
    """Posts the texts or bodies as one backlog."""
    total = gateway.totals()["delivered"] + len(messages)
    gateway.cli("pause", "all")
    for message in messages:
        body = {"text": message} if isinstance(message, str) else message
        assert gateway.request("POST", HOOK, body, ASYNC).status == 202
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=total)


@pytest.fixture
def merging(upstream, start_gateway):
    return start_gateway(upstream, settings=MERGING)


def test_a_cron_jobs_storm_is_one_message_of_a_few_lines(gateway, upstream):
    texts = [f"The nightly backup of web-{number}.example failed with status 2; see the job's log"
             for number in range(180)]
    deliver(gateway, texts)
    digest, = upstream.texts()
    assert digest.startswith("180 messages: The nightly backup of web-0.example failed")
    assert len(digest.splitlines()) == 5 and unfold([digest]) == texts


def test_the_manuals_digest_is_what_arrives(upstream, start_gateway):
    manual = (ROOT / "docs/merging.md").read_text()
    shown = textwrap.dedent(re.search(r"^    \d+ messages: .*\n(?:    .*\n|\n)*", manual, re.M)[0])
    texts = unfold([shown.strip()])
    deliver(start_gateway(upstream, settings=MERGING, env={"TZ": "CET-1"}), texts)
    assert [re.sub(TIME, "", text) for text in upstream.texts()] == [
        re.sub(TIME, "", shown.strip())]


def test_states_mentions_links_and_code_stay_as_they_were(merging, upstream):
    texts = ["db1 is DOWN", "db1 is UP", *(shape.format(number) for shape in (
        "ask <users/{}>", "see https://ci.example/{}", "<https://ci.example|run {}>",
        "```\nssh db{}\n```") for number in (1, 2))]
    deliver(merging, texts)
    assert [text.split("\n\n")[1:] for text in upstream.texts()] == [texts]


def test_texts_with_paragraphs_open_code_or_a_count_of_their_own_read_back(merging, upstream):
    texts = ["first", "db1\n\nis full\n", "db2\n\nis full\n", "{…}\n_(2 times)_: a1, a2"]
    deliver(merging, [*texts, "job 1\n```\nlog", "job 2\n```\nlog"])
    assert unfold(upstream.texts()) == [*texts, "job 1\n```\nlog\n```", "job 2\n```\nlog\n```"]


def test_the_limits_apply_after_folding(merging, upstream):
    texts = [f"{'word ' * 200}host-{number:015}" for number in range(200)]
    deliver(merging, texts)
    full, _ = upstream.texts()
    assert 4000 < len(full.encode()) <= 4096 and unfold(upstream.texts()) == texts


def test_folding_goes_on_below_a_size_that_google_rejected(merging, upstream):
    upstream.respond = lambda sent: google_error(400) if len(sent.body) > 2400 else Reply()
    texts = [f"{'word ' * 400}host-{number:03}" for number in range(40)]
    deliver(merging, texts)
    assert [len(unfold([text])) for text in upstream.texts()] == [40, 20, 20]
    deliver(merging, texts)
    assert [len(unfold([text])) for text in upstream.texts()[3:]] == [20, 20]


def test_the_first_line_repeats_no_mention_and_opens_no_code(merging, upstream):
    deliver(merging, ["<users/all> *db1*\n```\nis down\n```", "next"])
    assert upstream.texts()[0].startswith("2 messages: db1 is down\n_since ")


@pytest.mark.parametrize("summaries", [(), ("fallbackText", "previewText")])
def test_cards_have_the_same_first_line(merging, upstream, summaries):
    deliver(merging, [{"cards": [{"header": {"title": f"<b>{title}</b>"}}],
                       **dict.fromkeys(summaries, title)} for title in ("db1 is full", "db2 too")])
    sent = json.loads(upstream.requests[0].body)
    assert re.fullmatch(f"2 messages: db1 is full\n_since {TIME} UTC_", sent.pop("text"))
    assert len(sent.pop("cards")) == 2
    assert sent == dict.fromkeys(summaries, "2 messages: db1 is full\ndb1 is full\ndb2 too")


@pytest.mark.parametrize("zone, name, hours", [("JST-9", "JST", 9), ("<-03>3", "UTC-0300", -3)])
def test_times_are_local_and_name_the_zone(upstream, start_gateway, zone, name, hours):
    gateway = start_gateway(upstream, settings={**MERGING, "gateway.urgent_match": "page"},
                            env={"TZ": zone})
    deliver(gateway, ["one", "two"])
    deliver(gateway, ["overtaken", "page"])
    local = timezone(timedelta(hours=hours))
    accepted = gateway.query("SELECT accepted_ms FROM calls ORDER BY id")
    one, _, overtaken, _ = (f"{datetime.fromtimestamp(at_ms // 1000, local):%F %T} {name}"
                            for at_ms, in accepted)
    assert upstream.texts() == [f"2 messages: one\n_since {one}_\n\none\n\ntwo", "page",
                                f"overtaken\n_(sent {overtaken})_"]
