"""What-if and reports know merging and urgency."""

import re
import shlex

from support import google_error
from support.logs import SAMPLES, STORM, imported, post, rows

ASYNC = {"Prefer": "respond-async"}


def test_a_logs_storm_is_merged_on_stated_assumptions(chatquota):
    db = imported(chatquota, SAMPLES / "storm.csv", "--set", "space.OPSALERTS.label=ops")

    def ask(*flags, after="off"):
        return chatquota("whatif", "--db", db, STORM, "--json", "--set", f"merge.after={after}",
                         *flags).json

    merged = ask("--merge", "ops")
    assert merged["changes"] == ["merge.after = off", "spaces/OPSALERTS merged"]
    assert (merged["simulated"]["delivered"], merged["simulated"]["http_429"]) == (187, 0)
    assert merged["simulated"]["max_wait_s"] < 2 < 100 < ask()["simulated"]["max_wait_s"]
    assert any("200 bytes of text" in line for line in merged["assumptions"])
    assert not any("bytes" in line for line in ask()["assumptions"])
    assert ask(after="0s")["simulated"]["max_wait_s"] < 2
    assert ask("--merge", "spaces/RELEASES")["simulated"]["max_wait_s"] > 100
    assert "only one" in chatquota("whatif", "--db", db, "--merge=all", "--merge=all", status=2).err


def test_the_report_suggests_merging_with_a_command_that_shows_it(chatquota):
    db = imported(chatquota, SAMPLES / "storm.csv")
    chatquota("whatif", "--db", db, STORM, "--set", "merge.after=off", "-o", "paced.db")
    report = chatquota("report", "--db", "paced.db", "last").out
    assert "run `chatquota merge spaces/OPSALERTS --db paced.db`" in report
    assert "200 bytes of text" in report
    command = shlex.split(re.search("^chatquota (whatif.*--merge.*)", report, re.M)[1])
    assert chatquota(*command, "--json").json["simulated"]["max_wait_s"] < 2
    brief = imported(chatquota, [(0.1, post("A"), 200), (0.2, post("A"), 429)])
    assert "merg" not in chatquota("report", "--db", brief.name, "last").out.lower()


def simulated_attempts(gateway, *flags):
    """For each attempt, the number of its call and its status."""
    gateway.cli("whatif", "-o", "run.db", *flags)
    return rows(gateway.program.directory / "run.db",
                "SELECT call_id, status FROM attempts ORDER BY sent_ms")


def test_recorded_sizes_groups_and_urgency_are_used(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "50/s"})
    gateway.cli("pause", "all")
    for text, token in [("a", "one"), ("b", "two"), ("c", "one"), ("x" * 3000, "two"),
                        ("y" * 3000, "two")]:
        gateway.webhook("A", text, token=token, headers=ASYNC)
    gateway.request("POST", "/v1/spaces/A/messages?key=k&token=one&chatquota_urgent=true",
                    {"text": "page"}, headers=ASYNC)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=6)
    assert [call for call, _ in simulated_attempts(gateway)] == [6, 1, 2, 3, 4, 5]
    assert [call for call, _ in simulated_attempts(gateway, "--merge", "all")] == [6, 1, 2, 5]
    assumed = gateway.cli("whatif", "--merge", "all").out
    assert "recorded sizes and groups" in assumed and "urgent from the start (1 call)" in assumed


def test_a_recorded_merge_is_replayed_with_its_rejection(upstream, gateway):
    upstream.script(google_error(403))
    gateway.cli("pause", "all")
    gateway.cli("merge", "spaces/A")
    for text in "abc":
        gateway.webhook("A", text * 80, headers=ASYNC)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(dead=3, attempts=1)
    assert simulated_attempts(gateway) == [(1, 403)]
    assert simulated_attempts(gateway, "--set", "merge.max_text=100") == [
        (1, 403), (2, 403), (3, 403)]
