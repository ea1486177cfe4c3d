"""The report's summary, its web page, its target and the order of its advice."""

import re
from html.parser import HTMLParser

import pytest

from support.scene import Call, Scene, Try, bad_afternoon

MARKUP = "</text><script>&amp;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text, self.open = [], "", []
        self.feed(html)
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self.open += [tag] * (tag != "meta")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, text):
        self.text += text

    def curve(self, name):
        [path] = [one["d"] for tag, one in self.elements if tag == "path" and one["class"] == name]
        return [-float(value) for value in re.findall(r"V([-\d.]+)h", path)]


def storm(project, space, at, calls):
    return [Call(project, space, at + n / 10, [Try(at + n)]) for n in range(calls)]


@pytest.fixture
def night(chatquota):
    scene = Scene(end=1000)
    scene.run(0, 1000)
    scene.calls = storm("bot", "A", 100, 150) + storm("bot", "B", 110, 90)
    scene.calls += [Call("other", "C", 500, [Try(500, 429, 1), Try(502)])]
    scene.label("A", MARKUP)
    scene.control("spaces/A", 200, rate="2/s", reason=MARKUP)
    scene.control("spaces/B", 220, rate="2/s", reason="theirs")
    db = scene.write(chatquota.directory / "night.db")
    return lambda *words, **options: chatquota(*words, "--db", db, **options)


def test_both_forms_open_with_the_same_three_sentences(night):
    words = ("report", "last", "--target", "spaces/B")
    summary = night(*words).out.split("\n\n")[1]
    assert summary == (
        "On 2026-03-01 at 14:01:50 UTC, calls came faster than they could be sent to Google Chat. "
        "It affected spaces/B for 1 minute 29 seconds: 23 calls ran late (none of them urgent), "
        "the longest wait was 1 minute 20 seconds, and nothing was lost. Merging the waiting "
        "messages would help most: by estimate, 90 of 90 calls would have arrived, with waits of "
        "up to 1.0 seconds.")
    assert f'</h1>\n<p class="summary">{summary}</p>' in night(*words, "--html").out


def test_the_page_runs_and_fetches_nothing_and_names_stay_text(night):
    html = night("report", "--html").out
    page = Page(html)
    assert not {tag for tag, _ in page.elements} & {"script", "link", "img", "a", "iframe"}
    assert not re.search(r"src=|href=|url\(|@import", html)
    assert f"s, in {MARKUP} (spaces/A)" in page.text
    assert f"throttled {MARKUP} (spaces/A) to 2/s: {MARKUP}" in page.text


def test_the_charts_show_the_record_and_mark_the_actions(night):
    page = Page(night("report", "--html").out)
    step_s = int(re.search(r"\(429s\) every (\d+)s", page.text)[1])
    assert sum(page.curve("offered")) * step_s == sum(page.curve("sent")) * step_s == 150 * 60
    assert max(page.curve("offered")) > 5 * max(page.curve("sent"))
    assert set(page.curve("limit")) == {60}
    assert 200 < max(page.curve("waiting")) < 240 and sum(page.curve("refused")) == 1
    marks = [one["x1"] for _, one in page.elements if one.get("class") == "action" and "x1" in one]
    assert len(marks) == 5 and len(set(marks)) == 2


def test_a_target_gets_its_own_part_of_each_incident(night):
    whole, other = night("incidents", "--json").json
    [part] = night("incidents", "spaces/B", "--json").json
    assert (part["id"], part["spaces"], part["late"]) == (whole["id"], ["spaces/B"], 23)
    assert night("incidents", "projects/other", "--json").json == [other]
    for which in (["last"], []):
        report = night("report", *which, "--target", "spaces/B").out
        assert "Delivered: 90 of 90 calls" in report and "theirs" in report
        assert "spaces/A" not in report and "spaces/C" not in report
    assert "in spaces/B" in night("report", other["id"], "--target", "spaces/B", status=1).err
    assert "no call to spaces/Z" in night("report", "--target", "spaces/Z", status=1).err
    assert night("incidents", "spaces/Z", "--json").json == []


def test_a_target_that_waited_for_the_gateway_has_that_incident(chatquota):
    scene = Scene(end=400)
    scene.run(0, 20, stopped=False)
    scene.run(50, 400)
    scene.calls = [Call("webhooks", space, 19, [Try(51 + n)]) for n, space in enumerate("AAB")]
    db = scene.write(chatquota.directory / "crash.db")
    [part] = chatquota("incidents", "spaces/A", "--db", db, "--json").json
    assert part["summary"] == (
        "2 waiting calls in spaces/A: the gateway crashed and was down for 30s")


def test_every_kind_of_report_has_three_sentences_and_no_column_of_zeros(chatquota):
    db = bad_afternoon().write(chatquota.directory / "afternoon.db")
    ids = [[one["id"]] for one in chatquota("incidents", "--db", db, "--json").json]
    for which in (*ids, [], ["--from", "14:03", "--to", "14:04"]):
        report = chatquota("report", *which, "--db", db).out
        assert len(re.findall(r"\.( |$)", report.split("\n\n")[1])) == 3
        assert not re.search(r"^- .*: 0$", report, re.M)
        for table in re.findall(r"(?:^\| .*\n)+(?!\|)", report, re.M):
            columns = zip(*(row.split("|") for row in table.splitlines()))
            assert {" 0 "} not in [set(column) for column in columns]


def test_advice_that_saves_two_calls_stands_below_merging(chatquota):
    scene = Scene(end=1000)
    scene.run(0, 1000)
    scene.calls = storm("webhooks", "A", 100, 200)
    scene.calls += [Call("bot", "B", 170 + n / 100, [Try(170 + n)]) for n in range(18)]
    scene.amend("UPDATE calls SET queued = 0 WHERE accepted_ms > 1772373760000")
    scene.amend("UPDATE calls SET outcome = 2, failure = 'expired', took_ms = 15000 WHERE id > 216")
    report = chatquota("report", "--db", scene.write(chatquota.directory / "night.db")).out
    gains = re.findall(r"^(\w+) .* would have delivered", report, re.M)
    assert gains[0] == "Merging" and gains[-1] == "Holding"


def test_a_what_if_leaves_out_what_has_no_bearing(night):
    answer = night("whatif", "--merge", "spaces/A", "--to", "14:05").out
    assert "spaces/B" not in answer and "1 space did not change" in answer
    assert "Each reply" not in answer and "relayed" not in answer
