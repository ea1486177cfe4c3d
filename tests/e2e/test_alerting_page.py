"""docs/alerting.md, run as it is written. Only paths and addresses are replaced."""

import json
import re
import subprocess
from contextlib import closing

import pytest
from support import ROOT, Upstream, poll_until
from support.alertmanager import start_alertmanager
from support.client import request
from support.named import write_url
from support.program import EXECUTABLE


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs/alerting.md").read_text(), re.S)


def wait_for_text(server, words, timeout=90):
    """The page keeps the default group_wait of 30 s, and late_after of 60 s."""
    __tracebackhide__ = True
    return poll_until(lambda: [text for text in server.texts() if words in text], timeout,
                      server.texts)[0]


@pytest.fixture
def second_route(cleanup):
    return cleanup.enter_context(closing(Upstream()))


@pytest.fixture
def gateway(start_gateway, upstream, second_route, tmp_path):
    write_url(tmp_path)
    (tmp_path / "notify.url").write_text(f"{second_route.url}/hook\n")
    [settings] = blocks("ini")
    (tmp_path / "home/.config/chatquota/chatquota.conf").write_text(
        re.sub("/etc/chatquota|/var/lib/chatquota", str(tmp_path), settings))
    return start_gateway(upstream, db=tmp_path / "chatquota.db")


def test_the_set_up_and_its_rehearsal(gateway, upstream, second_route, chatquota, tmp_path,
                                      cleanup):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/chatquota").symlink_to(EXECUTABLE)
    env = {**chatquota.env, "PATH": f"{tmp_path}/bin:{chatquota.env['PATH']}",
           "CHATQUOTA_URL": gateway.url}

    def shell(commands):
        return subprocess.check_output(["sh", "-ec", commands], env=env, text=True, timeout=60)

    [receiver], [crontab], [hold, release] = blocks("yaml"), blocks("crontab"), blocks("sh")
    cron_job = crontab.split(maxsplit=5)[5]
    second_route.wait_for(1)
    assert shell(cron_job) == ""

    shell(hold)
    alertmanager = start_alertmanager(tmp_path, cleanup,
                                      receiver.replace("http://127.0.0.1:8429", gateway.url))
    alerts = [{"labels": {"alertname": "SiteDown", "severity": "critical"}},
              {"labels": {"alertname": "DiskFilling", "severity": "warning"}}]
    assert request(alertmanager, "POST", "/api/v2/alerts", json.dumps(alerts).encode(),
                   {"Content-Type": "application/json"}).status == 200
    assert wait_for_text(upstream, "SiteDown").startswith("<users/all>")
    assert "<users/all>" not in wait_for_text(upstream, "DiskFilling")

    wait_for_text(second_route, "This is a rehearsal")
    poll_until(lambda: shell(cron_job))
    assert len(upstream.texts()) == 2
    shell(release)
    assert wait_for_text(upstream, "This is a rehearsal").startswith("<users/all>")
    poll_until(lambda: shell(cron_job) == "")

    for text in ("CRITICAL: db1", "non-critical: db2"):
        chatquota("send", "ops", text, env=env)
    gateway.wait_for_totals(delivered=5)
    assert gateway.query("SELECT urgent FROM calls ORDER BY id DESC LIMIT 2") == [(0,), (1,)]

    gateway.stop()  # or the next notice would wait for its minute
    wait_for_text(second_route, "no longer held")
    assert "down" in shell(cron_job)
