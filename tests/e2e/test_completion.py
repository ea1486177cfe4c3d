"""Bash completion, given the variables that readline would set."""

import re
import subprocess

import pytest
from support import ROOT
from support.named import named_webhook
from support.program import EXECUTABLE

SCRIPT = """
source /usr/share/bash-completion/bash_completion
source "$1"
compopt() { :; }
COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDS=("${@:3}") COMP_CWORD=$(($# - 3))
_chatquota
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture
def complete(chatquota):
    def offers(typed):
        line = f"{EXECUTABLE} {typed}"
        words = re.findall(r"[=:]|[^ =:]+|(?<= )$", line)
        done = subprocess.run(
            ["bash", "-c", SCRIPT, "bash", ROOT / "packaging/completions/chatquota", line, *words],
            env=chatquota.env, cwd=chatquota.directory, capture_output=True, text=True, timeout=60)
        assert done.stderr == ""
        return set(done.stdout.splitlines()) - {""}

    return offers


def test_every_command_and_each_of_its_flags(chatquota, complete):
    commands = set(re.findall(r"^  (\w+) +[A-Z]", chatquota("--help").out.split("Flags")[0], re.M))
    assert "serve" in commands and complete("") == commands
    for command in commands:
        flags = re.findall(r"^ .*?(--[-a-z]+)", chatquota(command, "--help").out, re.M)
        assert complete(f"{command} --") == set(flags)


@pytest.mark.parametrize("typed, offered", [
    ("re", {"reload", "replay", "report", "resume"}),
    ("--re", {"--read-only"}),
    ("queue ", {"list", "retry", "drop", "promote", "show"}),
    ("queue list --group-by ", {"sender", "text"}),
    ("queue --json d", {"drop"}),
    ("import --date-order ", {"dmy", "mdy"}),
    ("check --set gateway.tls", {"gateway.tls_cert=", "gateway.tls_key=", "gateway.tls_listen="}),
    ("check --set space.A.label=a --set space.", {"space.A.label="}),
    ("check --config some", {"some.log"}),
    ("export -o some", {"some.log"}),
    ("import first.log some", {"some.log"}),
    ("pause --db missing.db ", {"all"}),
    ("pause --for ", set()),
    ("throttle all ", set()),
    ("nonsense ", set()),
])
def test_operands_and_values(complete, tmp_path, typed, offered):
    (tmp_path / "some.log").touch()
    assert complete(typed) == offered


@pytest.mark.parametrize("typed", ["send {} ", "queue retry {} --via "])
def test_webhooks_come_from_the_settings(complete, tmp_path, typed):
    [(name, path)] = named_webhook(tmp_path).items()
    assert complete(typed.format(f"--set {name}={path}")) == {"ops"}


def test_targets_come_from_the_database_and_stay_text(upstream, start_gateway, complete, tmp_path):
    gateway = start_gateway(upstream, settings={"space.AAAA.label": "ops $(touch ran)"})
    gateway.post("AAAA", project="example.com:bot")
    gateway.cli("pause", "spaces/BBBB")
    gateway.wait_for_totals(delivered=1)

    db = gateway.db.name
    assert complete(f"pause --db {db} --for 10m --set space.C.label=quiet ") == {
        "all", "spaces/AAAA", "spaces/BBBB", "projects/example.com:bot", "quiet",
        r"ops\ \$\(touch\ ran\)"}
    assert not (tmp_path / "ran").exists()
    assert complete(f"queue drop --db={db} spaces/") == {"spaces/AAAA", "spaces/BBBB"}
    assert complete(f"resume --db {db} projects/example.com:") == {"bot"}
    [posting] = gateway.status()["senders"]
    assert complete(f"pause all --db {db} --sender ") == {posting["name"].replace(" ", r"\ ")}
    gateway.cli("mute", "all", "--sender", "nightly cron")
    assert complete(f"resume all --db {db} --sender n") == {r"nightly\ cron"}
    assert complete(f"whatif --db {db} --throttle spaces/A") == {"spaces/AAAA="}
