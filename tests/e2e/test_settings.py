"""Settings files as people write them, read through `chatquota check`."""

import configparser

import pytest

SAMPLE = """\
; the gateway of the operations team
[gateway]
hold = 20s

[space AAAA]
label = Störungen
space_writes = 0.5/s
"""


@pytest.fixture
def check(chatquota, tmp_path):
    def run(contents, *flags, **options):
        (tmp_path / "my.conf").write_bytes(contents.encode() if isinstance(contents, str)
                                           else contents)
        return chatquota("check", "--config", "my.conf", *flags, **options)

    return run


def in_force(result):
    settings = configparser.ConfigParser(interpolation=None)
    settings.read_string(result.out)
    return {name: dict(section) for name, section in settings.items()}


@pytest.mark.parametrize("contents", [
    SAMPLE,
    "\ufeff" + SAMPLE,
    SAMPLE.replace("\n", "\r\n"),
    SAMPLE.rstrip(),
    SAMPLE.replace("\n", "  \n\t"),
    SAMPLE.replace(" = ", ": "),
    SAMPLE.replace("20s", '"20s" ; longer than usual'),
    SAMPLE.replace("[gateway]\nhold", "[Gateway]\nHOLD"),
    SAMPLE.replace("space AAAA", " space spaces/AAAA "),
    SAMPLE.replace("space AAAA", "space.AAAA"),
    "# " + "long " * 100 + "\n" + SAMPLE,
    SAMPLE.replace("\n", "\t# checked\n"),
    SAMPLE.replace("20s", '"20s" #"15s" was too short'),
    SAMPLE.replace("\n", "\n  ").replace(" ", "\N{NO-BREAK SPACE}"),
], ids=["plain", "bom", "crlf", "no last newline", "indented", "colons", "quoted", "capitals",
        "full name", "dotted section", "long comment", "hash comments", "quoted and comment",
        "no-break spaces"])
def test_every_spelling_gives_the_same_settings(check, contents):
    settings = in_force(check(contents))
    assert settings["gateway"]["hold"] == "20s"
    assert settings["space AAAA"] == {"label": "Störungen", "space_writes": "0.5/s"}


@pytest.mark.parametrize("key, written, meant", [
    ("db", "a.db #old", "a.db"), ("db", "a#b.db", "a#b.db"), ("db", '"a # b.db"', "a # b.db"),
    ("db", "# none", ""), ("label", "#ops", "#ops"), ("label", "team #1 # ours", "team #1"),
    ("label", '"', '"'), ("label", '"a" or "b', '"a" or "b'),
])
def test_where_a_value_ends(check, key, written, meant):
    section = "gateway" if key == "db" else "space A"
    assert in_force(check(f"[{section}]\n{key} = {written}\n"))[section][key] == meant


@pytest.mark.parametrize("contents, named", [
    ("hold = 1s\n", "my.conf:1: 'hold' comes before any section"),
    ("[gateway]\n\nhodl = 1s\n", "my.conf:3: gateway.hodl: there is no such setting"),
    ("[gateway]\nhold = 15\n", "my.conf:2: gateway.hold: '15' is not a duration"),
    ("[gateway]\nhold\nhold = x\n", "my.conf:2: expected [section] or key = value"),
    ("[gateway\n", "my.conf:1: expected [section]"),
    ("[quota]\nspace_writes = 1,5/s\n", "my.conf:2: quota.space_writes: '1,5/s' is not a rate"),
    ("[retry]\nadaptive = maybe\n", "my.conf:2: retry.adaptive: 'maybe' is neither"),
    ("[space]\nlabel = ops\n", "my.conf:2: space.label: there is no such setting"),
    (f"[gateway]\ndb = {'x' * 300}\n", "my.conf:2: the line is longer than"),
    (f"[space {'A' * 50}]\nlabel = ops\n", "my.conf:1: a section's name has at most"),
    (SAMPLE.encode("utf-16"), "my.conf:1: this is not a text file in UTF-8"),
    (SAMPLE.replace("\n", "\r"), "my.conf:1: the line ends in a lone carriage return"),
], ids=lambda value: repr(value)[:30])
def test_a_mistake_is_named_with_its_file_and_line(check, contents, named):
    assert named in check(contents, status=2).err


@pytest.mark.parametrize("start", ["", "\N{BYTE ORDER MARK}"], ids=["plain", "bom"])
def test_a_comment_about_as_long_as_the_parsers_buffer_takes_no_other_line(check, start):
    comments = [";" * length + "\n" for length in (200, 199, 198, 201)]
    lines = ["[gateway]\n", "hold = 21s\n", "timeout = 22s\n", "reply_wait = 3s\n"]
    settings = in_force(check(start + "".join(map(str.__add__, comments, lines))))["gateway"]
    assert [settings[key] for key in ("hold", "timeout", "reply_wait")] == ["21s", "22s", "3s"]


def test_set_wins_over_the_file(check):
    settings = in_force(check(SAMPLE, "--set", "gateway.hold=1s", "--set", "space.AAAA.label=ops"))
    assert (settings["gateway"]["hold"], settings["space AAAA"]["label"]) == ("1s", "ops")


def test_a_label_is_free_once_its_space_has_another(check):
    assert "already the label of spaces/AAAA" in check(
        SAMPLE, "--set", "space.B.label=Störungen", status=2).err
    settings = in_force(check(SAMPLE, "--set", "space.AAAA.label=ops",
                              "--set", "space.B.label=Störungen"))
    assert (settings["space AAAA"]["label"], settings["space B"]["label"]) == ("ops", "Störungen")


def test_what_check_prints_is_a_settings_file(check):
    printed = check(SAMPLE).out
    assert check(printed).out == printed


def test_the_users_own_file_is_found(chatquota, tmp_path):
    for base, env in [("home/.config", {}), ("xdg", {"XDG_CONFIG_HOME": str(tmp_path / "xdg")})]:
        path = tmp_path / base / "chatquota/chatquota.conf"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SAMPLE)
        assert f"; settings: {path}\n" in chatquota("check", env=env).out


def test_the_database_is_the_first_that_is_named(check, tmp_path):
    named, env = "[gateway]\ndb = file.db\n", {"CHATQUOTA_DB": "env.db"}
    for result, database in [
        (check(named, "--db", "flag.db", env=env), "flag.db"),
        (check(named, env=env), "env.db"),
        (check(named), "file.db"),
        (check("", env={"XDG_STATE_HOME": "/state"}), "/state/chatquota/chatquota.db"),
        (check(""), tmp_path / "home/.local/state/chatquota/chatquota.db"),
    ]:
        assert f"; database: {database}\n" in result.out
    assert not list(tmp_path.rglob("*.db"))
