"""Each figure in a report belongs to the incident that it is given for, and its commands run."""

import re
import shlex

import pytest

from support.scene import Call, Scene, Try


def storm(space, at, calls):
    return [Call("webhooks", space, at + n / 10, [Try(at + n)]) for n in range(calls)]


@pytest.fixture
def record(chatquota):
    def write(calls, name="night.db", amendments=()):
        scene = Scene(end=1000)
        scene.run(0, 1000)
        scene.calls = calls
        for sql in amendments:
            scene.amend(sql)
        return scene.write(chatquota.directory / name)

    return write


def test_a_range_gives_each_incident_its_own_cause(chatquota, record):
    denied = [Call("webhooks", space, at, [Try(at, 403)]) for space, at in (("X", 20), ("Y", 30))]
    db = record(denied + storm("FIRST", 100, 80) + storm("WORST", 500, 150))
    report = chatquota("report", "--db", db).out
    causes = dict(re.findall(r"^### \S+ in spaces/(\w+)\n\n([^#]*)", report, re.M))
    assert list(causes) == ["X", "Y", "FIRST", "WORST"]
    assert all(causes[space].count("1 call ended with HTTP 403") == 1 for space in "XY")
    assert "spaces/FIRST had 13 calls waiting" in causes["FIRST"]
    assert re.findall(r"`chatquota merge spaces/(\w+) --db", report) == ["WORST", "FIRST"]
    commands = re.findall(r"`(chatquota [^`]*)`", report)
    assert len(commands) > 4 and all(command.endswith(f"--db {db}") for command in commands)


def test_a_single_failure_lasts_for_a_moment(chatquota, record):
    db = record([Call("webhooks", "X", 20, [Try(20, 403)])])
    assert "It affected spaces/X for a moment: " in chatquota("report", "last", "--db", db).out


def test_two_spaces_are_both_named(chatquota, record):
    db = record(storm("A", 100, 100) + storm("B", 110, 90))
    assert "figures are for spaces/A and spaces/B, " in chatquota("report", "last", "--db", db).out


def test_a_chart_shows_a_backlog_until_it_has_gone(chatquota, record):
    db = record([Call("webhooks", "A", 101, [Try(224)]) for _ in range(10)])
    page = chatquota("report", "last", "--db", db, "--html").out
    step_s = int(re.search(r"every (\d+)s", page)[1])
    steps = re.search('<path class="waiting" d="([^"]*)', page)[1].count("V-10.0h1")
    assert 123 < steps * step_s <= 123 + 2 * step_s


def test_a_backlog_is_told_by_the_space_that_began_it(chatquota, record):
    db = record(storm("FIRST", 100, 150) + storm("WORST", 170, 200))
    assert "spaces/FIRST had 83 calls waiting" in chatquota("report", "last", "--db", db).out


def test_the_what_if_is_of_the_spaces_hit_and_its_command_can_be_pasted(chatquota, record):
    db = record(storm("OPS", 100, 80) + storm("LATER", 400, 150), "ann's night.db")
    first, _ = chatquota("incidents", "--db", db, "--json").json
    report = chatquota("report", first["id"], "--db", db).out
    assert "These figures are for spaces/OPS," in report
    assert "| As recorded | 80 of 80 | 1m11s |" in report
    assert re.search(r"delivered 80 of 80 calls, with no 429 and waits of up to 1\.\ds", report)
    command = shlex.split(re.search("^chatquota (whatif.*)", report, re.M)[1])
    assert "spaces/OPS" in chatquota(*command).out


OWN_SENDERS = ("INSERT INTO senders (id, name) SELECT id, 'bot-' || id FROM subjects",
               "UPDATE calls SET sender_id = space_id")
ONE_SENDER = (*OWN_SENDERS, "UPDATE calls SET sender_id = 1")
ONE_QUOTA = (*OWN_SENDERS, "UPDATE samples SET hold_quota = 4, hold_owner = 'projects/webhooks'"
             " WHERE hold IS NOT NULL")


@pytest.mark.parametrize("amendments, expected", [
    (OWN_SENDERS, [["spaces/A"], ["spaces/B"]]),
    (ONE_SENDER, [["spaces/A", "spaces/B"]]),
    (ONE_QUOTA, [["spaces/A", "spaces/B"]])])
def test_backlogs_are_one_incident_only_if_they_share_a_sender_or_a_quota(
        chatquota, record, amendments, expected):
    db = record(storm("A", 100, 100) + storm("B", 110, 90), amendments=amendments)
    assert [one["spaces"] for one in chatquota("incidents", "--db", db, "--json").json] == expected
