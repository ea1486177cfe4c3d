"""What `make install` brings, and the service as its users meet it."""

import configparser
import os
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support import ROOT, Program, Terminal, poll_until
from support.named import write_url
from support.server import Server

UNIT = "usr/local/lib/systemd/system/chatquota.service"
USERS = "u alice -\nm alice chatquota\nu mallory -\n"


def run(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture
def root(tmp_path):
    run(ROOT / "scripts/build", "checked", "install", f"DESTDIR={tmp_path}/root")
    return tmp_path / "root"


def test_everything_is_where_unix_keeps_it_and_the_unit_is_sound(root, tmp_path):
    assert {str(path.relative_to(root / "usr/local")) for path in root.rglob("*")
            if path.is_file() and path.parent != root / "usr/local/share/doc/chatquota"} == {
        "bin/chatquota", "lib/systemd/system/chatquota.service", "lib/sysusers.d/chatquota.conf",
        "lib/systemd/system/chatquota.socket", "share/chatquota/haproxy.cfg",
        "share/bash-completion/completions/chatquota", "share/chatquota/alerts.yml",
        "share/chatquota/chatquota.conf", "share/man/man1/chatquota.1",
        "share/chatquota/dashboard.json", "share/man/man5/chatquota.conf.5"}
    for page in "production.md", "CHANGELOG.md":
        installed = root / "usr/local/share/doc/chatquota" / page
        links = re.findall(r"\]\(([\w/-]+\.md)", installed.read_text())
        assert links and all((installed.parent / link).is_file() for link in links)

    # The check looks for the program, which is not at its final place.
    unit = tmp_path / "chatquota.service"
    unit.write_text((root / UNIT).read_text().replace("=/usr/local/", f"={root}/usr/local/"))
    units = [unit, shutil.copy((root / UNIT).with_suffix(".socket"), tmp_path)]
    assert run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", *units) == ""
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


class Account(Program):
    """Runs the installed program as one of the root's users, with that root's /etc and /var.

    The mounts are private to the process, so the machine's own users and files are untouched.
    """

    def __init__(self, root, user, first=""):
        directory = root.parent / user
        directory.mkdir()
        super().__init__(directory)
        self.env["HOME"] = "/nonexistent"
        # These users cannot reach the test's directory, and GCC 14's sanitizers insist on that.
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
            self.env[name] = re.sub(r"log_path=[^:]*", "log_path=stderr", self.env[name])
        script = (f'for part in etc var usr/local; do mount --bind "$0/$part" /$part; done; {first}'
                  f'\nexec setpriv --reuid={user} --regid={user} --init-groups "$@"')
        self.prefix = ["unshare", "--mount", "sh", "-ec", script, str(root)]

    def command(self, arguments):
        return [*self.prefix, "/usr/local/bin/chatquota", *super().command(arguments)[1:]]


def service_account(root):
    """Does what the unit asks of systemd before it starts the program."""
    unit = dict(re.findall(r"^(\w+)=(.*)", (root / UNIT).read_text(), re.M))
    return Account(root, unit["User"], first=f"""
        install -d -o {unit["User"]} -g {unit["Group"]} -m {unit["StateDirectoryMode"]} \
            /var/lib/{unit["StateDirectory"]}
        umask {unit["UMask"]}
        setpriv --reuid={unit["User"]} --regid={unit["Group"]} --init-groups {unit["ExecStartPre"]}
    """), unit["ExecStart"].split()[1:]


needs_root = pytest.mark.skipif(
    os.geteuid() != 0 or subprocess.call(["unshare", "--mount", "true"]) != 0,
    reason="needs root, to act as other users in a mount namespace")


def set_up_machine(root):
    for directory in ("etc/chatquota", "var/lib"):
        (root / directory).mkdir(parents=True)
    shutil.copy(root / "usr/local/share/chatquota/chatquota.conf", root / "etc/chatquota")
    (root / "usr/local/lib/sysusers.d/people.conf").write_text(USERS)
    run("systemd-sysusers", f"--root={root}")


@needs_root
def test_the_units_reload_fails_if_the_gateway_cannot_read_a_new_file(root, upstream, cleanup):
    set_up_machine(root)
    service, command = service_account(root)
    gateway = Server(service, [*command, "--upstream", upstream.url])
    cleanup.callback(gateway.close)
    gateway.start()
    [(program, *reload)] = map(str.split, re.findall("^ExecReload=(.*)", (root / UNIT).read_text(),
                                                     re.M))
    assert program == "/usr/local/bin/chatquota"

    url = write_url(root / "etc/chatquota")
    url.chmod(0o600)
    with (root / "etc/chatquota/chatquota.conf").open("a") as settings:
        settings.write("[webhook ops]\nurl_file = /etc/chatquota/ops.url\n")
    assert "ops.url as its url_file: Permission denied" in service(*reload, status=1).err
    assert gateway.request("POST", "/webhooks/ops", {"text": "hello"}).status == 404
    url.chmod(0o644)
    service(*reload)
    assert gateway.request("POST", "/webhooks/ops", {"text": "hello"}).status == 200


def test_wrong_settings_never_make_systemd_give_up_the_service_and_its_socket(chatquota):
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read(ROOT / "packaging/chatquota.service.in")
    failed = chatquota("serve", "--upstream", "http://127.0.0.1:1", "--set", "gateway.hold=15",
                       status=2)
    assert str(failed.status) not in unit["Service"].get("RestartPreventExitStatus", "").split()
    assert unit["Service"]["Restart"] == "on-failure"
    assert unit["Unit"]["StartLimitIntervalSec"] == "0"


def test_a_build_notices_that_cmocka_has_been_installed(tmp_path):
    tree, libraries = tmp_path / "tree", tmp_path / "pkgconfig"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns(".git", "build", "e2e", "data"))
    shutil.copy(ROOT / "scripts/build", tree / "scripts")  # its name was ignored too
    libraries.mkdir()
    for directory in run("pkg-config", "--variable=pc_path", "pkg-config").strip().split(":"):
        for file in Path(directory).glob("*.pc"):
            if file.stem != "cmocka":
                shutil.copy(file, libraries)
    dry_run = {**os.environ, "MAKEFLAGS": "n"}
    run(tree / "scripts/build", "checked", env={**dry_run, "PKG_CONFIG_LIBDIR": str(libraries)})
    assert "tests/unit/main.c" in run(tree / "scripts/build", "checked", "unit-tests", env=dry_run)


@needs_root
def test_members_of_the_group_need_no_flags_and_others_are_kept_out(root, upstream, cleanup):
    set_up_machine(root)
    service, command = service_account(root)
    alice, mallory = Account(root, "alice"), Account(root, "mallory")
    gateway = Server(service, [*command, "--upstream", upstream.url])
    cleanup.callback(gateway.close)

    gateway.start()
    alice("pause", "spaces/A")
    gateway.webhook("A", "held")
    assert [control["by"] for control in alice("status", "--json").json["controls"]] == ["alice"]
    assert "Permission denied" in mallory("status", status=1).err
    with closing(Terminal(alice)) as console:
        console.wait_for(re.compile("PROJECT.*spaces/A .* paused", re.S))
        console.press("2")
        console.wait_until_gone("PROJECT")
        console.press("r")
        assert upstream.wait_for(1)[0].json == {"text": "held"}

    gateway.stop()
    alice("pause", "all")
    gateway.start().webhook("B", "unwanted")
    gateway.kill()
    assert alice("queue", "drop", "spaces/B", "--yes", "--json").json == {"dropped": 1}
    gateway.start()
    poll_until(lambda: alice("status", "--json").json["gateway"]["running"])
    assert upstream.texts("B") == []
