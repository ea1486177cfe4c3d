"""Regular expressions in urgent_match and --match: what they mean, and what they may cost."""

import re

import pytest
from support import ROOT, Reply
from support.named import QUICK, named_webhook, notification
from support.wire import ASYNC, HOOK

# Without a limit, these take from seconds to for ever.
COSTLY = [(r"^(a+)+$", "a" * 60 + "!"), (r"[a-z]+.*critical", "all " * 7000),
          (r"(?:a?){30}a{30}\d", "a" * 30000), (r"(.*)(.*)\2\1\d", "ab" * 15000)]
URGENT_LIMIT = "urgent_match reached its limit on a message for spaces/AAAA"


@pytest.fixture
def paused(upstream, start_gateway, tmp_path):
    def paused(pattern="", **settings):
        gateway = start_gateway(upstream, settings={
            **QUICK, **named_webhook(tmp_path), "gateway.urgent_match": pattern, **settings})
        gateway.cli("pause", "all")
        return gateway

    return paused


def post(gateway, *texts):
    for text in texts:
        assert gateway.request("POST", HOOK, {"text": text}, ASYNC).status == 202


def urgent(gateway):
    return [bool(flag) for flag, in gateway.query("SELECT urgent FROM calls ORDER BY id")]


def test_the_manuals_example_finds_pages_and_nothing_else(paused):
    example = re.search(r"^urgent_match = (.*)$", (ROOT / "docs/alerting.md").read_text(), re.M)[1]
    assert example in (ROOT / "packaging/chatquota.conf").read_text()
    pages = ["CRITICAL: db", "[Critical] db", "a\nseverity=critical", "_critical_", "SEV1", "sev 1",
             "Canon critical", "sev-1", "SEV_1"]
    others = ["non-critical", "NON CRITICAL", "noncritical", "not critical", "non_critical",
              "criticality", "SEV10", "SEV2", "sev-10", "is_not_critical"]
    gateway = paused(example)
    post(gateway, *pages, *others)
    assert urgent(gateway) == [True] * len(pages) + [False] * len(others)


def test_patterns_are_pcre2s_and_read_lines_and_letters_as_posix_does(paused):
    gateway = paused()
    post(gateway, "SEV1", "SEVd", "disk\nfull\n", "é")
    for pattern, ids in [(r"SEV\d", [1]), ("sev", []), ("disk.full", [3]), ("^full", []),
                         ("full$", []), ("(?m)^full$", [3]), ("^[[:alpha:]]$", [4])]:
        listed = gateway.cli("queue", "list", "--match", pattern, "--json").json
        assert [call["id"] for call in listed] == ids, pattern


@pytest.mark.parametrize("pattern", [
    "((a{1000}){1000}){1000}", "a{1000}{1000}{1000}", "a" * 1001, r"\X+",
    "(?i)" + r"[!-\x{10ffff}]" * 3, "(?i)" + "[!-\U0010fffd]" * 3])
def test_a_pattern_that_is_too_costly_is_refused(chatquota, pattern):
    result = chatquota("check", "--set", f"gateway.urgent_match={pattern}", status=None)
    assert result.status != 0 and "regular expression" in result.err


def test_what_only_the_c_library_understood_is_refused_with_the_cure(chatquota):
    for pattern, cure in [(r"\<down", r"\b"), (r"down\>", r"\b"), (r"\\\<a", r"\b"),
                          (r"\`a", r"\A"), (r"a\'", r"\z"), ("a{,2}", "{0,")]:
        refusal = chatquota("check", "--set", f"gateway.urgent_match={pattern}", status=2)
        assert f"write {cure} " in refusal.err
    chatquota("check", "--set", r"gateway.urgent_match=\bdown\b|\\<a>|\{,")


def test_the_manuals_way_to_write_a_comment_sign_keeps_the_pattern_whole(chatquota):
    (chatquota.directory / "own.conf").write_text(
        "[gateway]\nurgent_match = a [#]1 [;]b #c\n[space A]\nurgent_match = d ;e\n")
    shown = chatquota("check", "--config", "own.conf").out
    assert re.findall("^urgent_match = (.*)", shown, re.M) == ["a [#]1 [;]b", "d"]


@pytest.mark.parametrize("pattern, text", COSTLY, ids=[pattern for pattern, _ in COSTLY])
def test_a_message_on_which_the_limit_is_reached_is_taken(paused, upstream, pattern, text):
    gateway = paused(pattern)
    post(gateway, text)
    assert urgent(gateway) == [False] and URGENT_LIMIT in gateway.log
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=1)
    assert upstream.texts() == [text]


def test_the_strings_of_a_message_share_one_limit(paused):
    gateway = paused(r"^(a+)+$")
    cards = [{"header": {"title": "a" * 10 + "!"}}]
    assert gateway.request("POST", HOOK, {"cards": cards}, ASYNC).status == 202
    assert URGENT_LIMIT not in gateway.log
    assert gateway.request("POST", HOOK, {"cards": cards * 5000}, ASYNC).status == 202
    assert URGENT_LIMIT in gateway.log


def test_the_parts_of_a_notification_share_one_limit(paused):
    gateway = paused("[a-z]+.*critical")
    payload = {**notification("Down", 5000, tier="local"), "commonLabels": {}}
    assert gateway.request("POST", "/webhooks/ops/alertmanager", payload).status == 200
    assert len(urgent(gateway)) > 10 and gateway.log.count(URGENT_LIMIT) == 1


def test_an_order_passes_over_calls_on_which_the_limit_is_reached(paused):
    gateway = paused()
    post(gateway, *["a" * 60 + "!", "aaa"] * 3)
    drop = gateway.cli("queue", "drop", "--match", "^(a+)+$", "--yes", "--json")
    assert drop.json == {"dropped": 3} and "--match reached its limit" in drop.err
    # Each costly call ends a slice, and so has a line of its own.
    assert gateway.log.count("--match reached its limit, and passed over 1 call;") >= 2
    assert [call["id"] for call in gateway.cli("queue", "list", "--json").json] == [1, 3, 5]


def test_the_members_of_a_merged_message_share_one_limit(paused, upstream):
    gateway = paused(**{"merge.after": "0s"})
    upstream.script(Reply(403))
    post(gateway, "aaa", *["a" * 60 + "!"] * 5, "aaa")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(dead=7)
    drop = gateway.cli("queue", "drop", "--match", "^(a+)+$", "--yes", "--json")
    assert drop.json == {"dropped": 2} and "passed over 6 calls" in gateway.log


def test_a_plain_pattern_selects_every_member_of_the_largest_message(paused, upstream):
    gateway = paused(**{"merge.after": "0s"})
    upstream.script(Reply(403))
    post(gateway, *["disk full"] * 500)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(dead=500)
    drop = gateway.cli("queue", "drop", "--match", "(?i)d.*full", "--yes", "--json")
    assert drop.json == {"dropped": 500} and "reached its limit" not in gateway.log
