"""Merging stays clear of what Google may silently drop from cards."""

import json

import pytest
from support import ROOT
from support.wire import ASYNC, HOOK, QUICK

HEALTHCHECKS = (ROOT / "tests/data/sections-as-object.json").read_bytes()


@pytest.fixture
def merge(upstream, start_gateway):
    """Posts the messages as one backlog, and gives the bodies that Google gets."""
    gateway = start_gateway(upstream, settings={**QUICK, "merge.after": "0s"})

    def merge(*messages):
        gateway.cli("pause", "all")
        for message in messages:
            assert gateway.request("POST", HOOK, message, ASYNC).status == 202
        gateway.cli("resume", "all")
        gateway.wait_for_totals(delivered=len(messages))
        return [request.body for request in upstream.requests]

    return merge


def card(title, widgets=()):
    return {"cardsV2": [{"card": {"header": {"title": str(title)},
                                  "sections": [{"widgets": list(widgets)}]}}]}


def lines(count):
    return [{"textParagraph": {"text": "a"}}] * count


def button(url):
    return [{"buttonList": {"buttons": [{"text": "go", "onClick": {"openLink": {"url": url}}}]}}]


def cards(body):
    return [item["card"] for item in json.loads(body)["cardsV2"]]


def titles(bodies):
    return ["".join(shown["header"]["title"] for shown in cards(body)) for body in bodies]


def test_a_message_has_ten_cards(merge):
    bodies = merge(*(card(number) for number in range(25)))
    assert [len(cards(body)) for body in bodies] == [10, 10, 5]


def test_a_message_has_a_hundred_widgets_with_those_in_columns_and_the_counts(merge):
    columns = [{"columns": {"columnItems": [{"widgets": lines(25)}, {"widgets": lines(25)}]}}]
    bodies = merge(card("a", lines(60)), card("b", lines(40)), card("c", lines(50)),
                   card("d", columns), card("e", lines(101)), card("f", lines(1)),
                   *[card("g", lines(99))] * 3, card("h", lines(1)))
    assert titles(bodies) == ["ab", "c", "d", "e", "fg", "g", "h"]
    assert b"(2 times)" in bodies[5]


def test_a_card_whose_button_has_no_scheme_goes_alone_and_unchanged(merge):
    alone = [json.dumps(card("x", button(url))).encode()
             for url in ("grafana.example/d/a", "grafana:3000/d", "/d?u=http://a", "//a", "")]
    bodies = merge(card("a", button("https://a.example")), card("b", button("mailto:a@b.example")),
                   *alone, card("c"), card("d"))
    assert titles(bodies) == ["ab", *"xxxxx", "cd"] and bodies[1:-1] == alone


def test_healthchecks_cards_merge_and_keep_their_section(merge):
    other = HEALTHCHECKS.replace(b"backup-1", b"backup-2")
    body, = merge(HEALTHCHECKS, other, other)
    first, repeated = cards(body)
    assert [first] == cards(HEALTHCHECKS)
    assert repeated["sections"] == [
        cards(other)[0]["sections"], {"widgets": [{"textParagraph": {"text": "<i>(2 times)</i>"}}]}]
