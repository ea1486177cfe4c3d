"""A named webhook's name stands for its space, unless the space has a label."""

import re

from support import poll_until
from support.named import named_webhook
from support.wire import ASYNC


def test_a_webhooks_name_labels_its_space_everywhere(upstream, start_gateway, open_terminal,
                                                     tmp_path):
    gateway = start_gateway(upstream, settings={**named_webhook(tmp_path, "pager"),
                                                **named_webhook(tmp_path, "ops")})
    assert "ops (spaces/AAAA)" in gateway.cli("pause", "pager").out
    gateway.webhook("AAAA", headers=ASYNC)
    gateway.wait_for_totals(waiting=1)
    assert gateway.row("spaces/AAAA")["label"] == "ops"
    assert [call["label"] for call in gateway.cli("queue", "list", "ops", "--json").json] == ["ops"]
    poll_until(lambda: "spaces/AAAA (ops)" in gateway.log)
    console = open_terminal("top", "--db", gateway.db, columns=80, rows=24)
    console.wait_for(re.compile(r"^>ops .* paused", re.M))
    console.press("4")
    console.wait_for(re.compile(r"waiting .* paused +0 +ops "))
    local = gateway.cli("status", "--json", "--set", "space.AAAA.label=mine").json
    assert local["spaces"][0]["label"] == "mine"


def test_a_webhooks_name_takes_no_name_that_has_a_meaning(upstream, start_gateway, tmp_path):
    gateway = start_gateway(upstream, settings={
        **named_webhook(tmp_path, "ops", "A"), "space.B.label": "ops",
        **named_webhook(tmp_path, "builds", "B"), **named_webhook(tmp_path, "all", "C"),
        **named_webhook(tmp_path, "bot", "D")})
    for space in "ABCD":
        gateway.post(space, project="bot")
    gateway.wait_for_totals(delivered=4)
    assert {row["name"]: row["label"] for row in gateway.status()["spaces"]} == {
        "spaces/A": None, "spaces/B": "ops", "spaces/C": None, "spaces/D": "bot"}
    for name in ("ops", "all", "bot"):
        gateway.cli("pause", name)
    assert gateway.query("SELECT target FROM controls ORDER BY id") == [
        ("spaces/B",), ("all",), ("projects/bot",)]
