"""`chatquota reload`, which is what `systemctl reload` runs."""

import re
import signal

import pytest
from support import in_background, poll_until
from support.named import write_url


@pytest.fixture
def file(tmp_path):
    """The settings file that the gateway and each command find by themselves."""
    return tmp_path / "home/.config/chatquota/chatquota.conf"


def test_each_reload_gets_the_gateways_own_answer(gateway, file, tmp_path):
    file.write_text(f"[webhook ops]\nurl_file = {tmp_path}/ops.url\n")
    assert "old settings: [webhook ops]: cannot read" in gateway.cli("reload", status=1).err
    write_url(tmp_path)
    assert "reloaded" in gateway.cli("reload").out
    assert gateway.request("POST", "/webhooks/ops", {"text": "hello"}).status == 200
    assert gateway.query("SELECT value FROM settings WHERE name LIKE 'webhook.%'") == [("AAAA",)]

    file.write_text("[gateway]\nhold = 15\n")
    assert "chatquota.conf:2: gateway.hold" in gateway.cli("reload", status=2).err
    file.write_text("")
    gateway.restart().cli("reload")
    assert gateway.log.count("reloaded the settings") == 2


def test_it_fails_if_the_gateway_dies_or_is_down(gateway):
    gateway.signal(signal.SIGSTOP)
    reloading = in_background(lambda: gateway.cli("reload", status=1))
    poll_until(lambda: reloading.done() or gateway.query("SELECT 1 FROM runs WHERE reloads_asked"))
    gateway.kill()
    # The gateway may have been frozen in the middle of a write.
    assert re.search("stopped before it answered|database is locked", reloading.result().err)
    assert gateway.cli("reload", status=1).err.endswith(f"no gateway is running on {gateway.db}\n")


def test_it_warns_for_as_long_as_a_listen_address_needs_a_restart(gateway, file):
    changed = "[project a]\nlisten = 127.0.0.1:0\n"
    for text in ("", changed, changed, ""):
        file.write_text(text)
        assert ("needs a restart" in gateway.cli("reload").err) == bool(text)


def test_a_setting_on_its_command_line_is_refused(gateway):
    assert "put the setting in" in gateway.cli("reload", "--set", "gateway.hold=1s", status=2).err
    gateway.cli("reload", "--set", f"gateway.db={gateway.db}")
    assert gateway.log.count("reloaded the settings") == 1


def test_tens_of_thousands_of_sections_are_checked_and_reloaded(gateway, file, tmp_path):
    """In quadratic time this would take minutes."""
    url = write_url(tmp_path)
    file.write_text("".join(f"[space S{n}]\nlabel = team-{n}\n" for n in range(30_000))
                    + "".join(f"[webhook w{n}]\nurl_file = {url}\n" for n in range(2000)))
    assert "[space S29999]\nlabel = team-29999\n" in gateway.cli("check").out
    gateway.cli("reload")
    assert gateway.query("SELECT count(*) FROM settings WHERE value LIKE 'team-%'") == [(30_000,)]
    assert gateway.request("POST", "/webhooks/w1999", {"text": "hello"}).status == 200
