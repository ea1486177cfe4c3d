"""Help, and what wrong use of the command line is told."""

import re

import pytest


def test_version(chatquota):
    assert re.fullmatch(r"chatquota \d+\.\d+\.\d+\n", chatquota("--version").out)


def test_every_listed_command_has_help_that_needs_no_settings(chatquota):
    listing = chatquota("--help").out.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()]
    assert "check" in commands
    for command in commands:
        text = chatquota(command, "--config", "missing.conf", "--help").out
        assert text.startswith(f"usage: chatquota {command}")
        assert all(flag in text for flag in ("--db FILE", "--config FILE", "--set SECTION.KEY"))


@pytest.mark.parametrize("arguments, named", [
    (["chekc"], "'chekc' is not a command"),
    (["check", "--bogus"], "--bogus is not a flag of check"),
    (["check", "-x"], "-x is not a flag of check"),
    (["check", "--db"], "--db needs a value"),
    (["check", "--db", ""], "--db needs a file's name"),
    (["status", "--db", "a.db", "--db=b.db"], "--db is given twice"),
    (["export", "-o", "a.db", "--output", "b.db"], "--output is given twice"),
    (["pause", "all", "--for", "1m", "--for", "1h"], "--for is given twice"),
    (["queue", "drop", "--sender", "a", "--sender", "b"], "--sender is given twice"),
    (["check", "--set", "gateway.hold=1s", "--set", "gateway.hold=2s"], "gateway.hold two values"),
    (["check", "--db", "a.db", "--set", "gateway.db=b.db"], "gateway.db and --db differ"),
    (["serve", "--upstream", "http://127.0.0.1:1", "--set", "gateway.upstream=http://127.0.0.1:2"],
     "gateway.upstream and --upstream differ"),
    (["emulate", "--fault", "503=5%", "--fault", "503=9%"], "503 two values"),
    (["check", "extra"], "did not expect 'extra'"),
    (["check", "--set", "gateway.hold"], "'gateway.hold' is not SECTION.KEY=VALUE"),
    (["check", "--set", "gateway.hodl=1s"], "gateway.hodl: there is no such setting"),
    (["check", "--set", "gateway.hold=soon"], "'soon' is not a duration"),
    (["check", "--set", "quota.space_writes=fast"], "'fast' is not a rate"),
    (["check", "--set", "quota.space_writes=0/s"], "to stop sending, use pause"),
    (["check", "--set", "gateway.listen=8429"], "'8429' is not an address"),
    (["check", "--set", "gateway.listen=0.0.0.0:8429"], "set gateway.allow"),
    (["check", "--set", "gateway.upstream=http://chat.example"], "plain http is for loopback"),
    (["check", "--set", "gateway.tls_cert=cert.pem"], "needs both"),
    (["check", "--config", "missing.conf"], "missing.conf: No such file"),
    (["check", "--config", "."], "Is a directory"),
    (["check", "--set", "gateway.hold=\x1b[2J\n"], "'?[2J?' is not a duration"),
])
def test_wrong_use_gets_one_line_that_names_it(chatquota, arguments, named):
    result = chatquota(*arguments, status=2)
    assert named in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)


def test_a_flag_may_be_repeated_with_the_same_value(chatquota):
    flags = ["--db", "a.db", "--set", "gateway.db=a.db"]
    assert "database: a.db" in chatquota("check", *flags, *flags).out
