"""A report answers a manager's questions, and blames each delay on what made it."""

import re

import pytest

from support.scene import PAUSE, Call, Scene, Try


def storm(space, at, calls):
    return [Call("webhooks", space, at + n / 10, [Try(at + n)]) for n in range(calls)]


@pytest.fixture
def night(chatquota):
    """Two senders flood a space each, a thread for each message, while a pause holds a page."""
    def write(*amendments, resumed=169, flooder="monitor", paused=99):
        scene = Scene(end=1000)
        scene.run(0, 1000)
        scene.calls = [Call("webhooks", "OPS", paused + 0.9, [Try(resumed)], PAUSE),
                       *storm("OPS", 100, 100), *storm("BUILDS", 110, 85)]
        scene.control("spaces/OPS", paused, until=resumed)
        scene.control("spaces/BUILDS", 120, rate="2/s", until=140, reason="noisy CI")
        for number, name in enumerate(("rehearsal", flooder, "ci"), 1):
            scene.insert("senders", number, name)
        for sql in ("UPDATE controls SET sender = 'rehearsal' WHERE id = 1",
                    f"UPDATE samples SET hold_of_sender = 1 WHERE hold = {PAUSE}",
                    "UPDATE calls SET urgent = id = 1, thread = id, merge_group = id,"
                    " text_bytes = 9, body_bytes = 20,"
                    " sender_id = iif(id = 1, 1, iif(space_id = 3, 2, 3))",
                    *amendments):
            scene.amend(sql)
        db = scene.write(chatquota.directory / "night.db")
        ids = {one["spaces"][0]: one["id"]
               for one in chatquota("incidents", "--db", db, "--json").json}
        return lambda *words: chatquota(
            "report", *(ids.get(word, word) for word in words), "--db", db).out

    return write


def summary(report):
    return report.split("\n\n")[1]


def test_the_summary_says_that_a_page_was_late_and_nothing_was_lost(night):
    report = night()
    assert ("34 calls ran late (including 1 urgent message that waited 1 minute 9 seconds), the "
            "longest wait was 1 minute 29 seconds, and nothing was lost. "
            ) in summary(report("spaces/OPS"))
    assert "18 calls ran late (none of them urgent)" in summary(report("spaces/BUILDS"))


def test_a_dropped_call_is_not_nothing_lost(night):
    told = summary(night("UPDATE calls SET outcome = 4 WHERE id = 30")("spaces/OPS"))
    assert "1 call went unsent on an operator's order" in told and "lost" not in told


@pytest.mark.parametrize("resumed", [169, 300])
def test_a_pause_on_one_sender_is_blamed_for_its_own_calls_only(night, resumed):
    assert ("- 33 of its 34 late calls were held by the space\\_writes quota of spaces/OPS.\n"
            "- 1 of its 34 late calls was held by a pause on rehearsal in spaces/OPS.\n"
            ) in night(resumed=resumed)("spaces/OPS")


def test_the_prevention_names_the_sender_in_plain_words_and_as_text(night):
    report = night(flooder="a`b`_c")
    assert ("It would be prevented if a\\`b\\`\\_c stopped starting a new thread for each message"
            ) in summary(report("spaces/OPS"))
    assert "_c and ci stopped" in summary(report())


def test_the_backlog_and_the_lateness_each_have_a_start_and_round_alike(night):
    report = night()("spaces/BUILDS")
    assert "at 14:01:50 UTC" in summary(report) and "for 1 minute 24 seconds" in summary(report)
    assert "was 1 minute 15 seconds" in summary(report) and "up to 1m15s" in report
    assert ("- Backlog began: 2026-03-01 14:01:50 UTC\n"
            "- Calls became late: 2026-03-01 14:02:56 UTC\n"
            "- End: 2026-03-01 14:03:14 UTC, 17s later, and 1m24s after the backlog began\n"
            ) in report


def test_the_evidence_covers_the_whole_burst(night):
    assert "85 came and 67 were delivered" in night()("spaces/BUILDS")


def test_an_incident_leaves_out_what_was_done_in_other_spaces(night):
    report = night()
    assert "noisy CI" not in report("spaces/OPS", "--html")
    assert "noisy CI" in report("spaces/BUILDS", "--html") and "noisy CI" in report()


def test_a_range_sums_up_all_of_its_incidents(night):
    assert ("affected spaces/OPS and spaces/BUILDS for 1 minute 39 seconds: 52 calls ran late"
            ) in summary(night()("--from", "14:00", "--to", "14:10"))


def test_a_page_that_a_pause_held_before_a_storm_is_its_own_incident(night):
    report = night(paused=20, resumed=90)
    assert "33 calls ran late (none of them urgent)" in summary(report("spaces/OPS"))
    assert "33 of its 33 late calls were held by the space" in report("spaces/OPS")
    page = summary(report("20260301-140120"))
    assert "an operator's pause held messages back" in page and "A shorter pause" in page


def test_a_range_that_cuts_an_incident_tells_only_its_own_time(night):
    told = summary(night()("--from", "14:00", "--to", "14:02:48", "--target=spaces/OPS"))
    assert "it affected spaces/OPS for 1 minute 8 seconds: 15 calls ran late" in told


def test_a_report_is_not_charged_with_another_spaces_calls(night):
    report = night()
    assert "- Delivered: 85 of 85 calls\n- Longest wait: 1m15s\n" in report("spaces/BUILDS")
    assert "urgent from the start" in report("--target=spaces/OPS")
    assert "urgent from the start" not in report("--target=spaces/BUILDS")


def test_one_spaces_chart_has_only_its_own_actions(night):
    rates, backlog, _ = night()("--html").split("<figure>")[1:]
    assert "in spaces/OPS</figcaption>" in rates
    marks = [re.findall(r'y="14"[^>]*>([-\d]+)<', chart) for chart in (rates, backlog)]
    assert marks == [["1"], ["1", "2"]]


def test_the_limit_has_a_number(night):
    assert "limit: 60 a minute" in night()("spaces/OPS", "--html")
