"""The Debian packaging files. Building the package is left to scripts/package."""

import os
import re
import shutil
import subprocess

import pytest
from support import ROOT

DEBIAN = ROOT / "packaging/debian"
EXAMPLE = ROOT / "packaging/chatquota.conf"


def test_the_package_has_the_version_of_the_program(chatquota):
    name, version = re.match(r"(\w+) \((.*?)\)", (DEBIAN / "changelog").read_text()).groups()
    assert chatquota("--version").out == f"{name} {version}\n"


def test_the_package_is_built_with_every_library_that_the_program_needs():
    def libraries(pattern, path):
        return set(re.findall(pattern, path.read_text(), re.M))

    needed = libraries(r"^build +(\S+-dev) ", ROOT / "scripts/dependencies") - {"libc6-dev"}
    assert "libsqlite3-dev" in needed
    assert libraries(r"^ (\S+-dev),", DEBIAN / "control") == needed


@pytest.fixture
def settings(tmp_path):
    """Where the settings belong in a root that has the package unpacked."""
    for directory in ("etc/chatquota", "usr/share/chatquota"):
        (tmp_path / directory).mkdir(parents=True)
    shutil.copy(EXAMPLE, tmp_path / "usr/share/chatquota")
    return tmp_path / "etc/chatquota/chatquota.conf"


def run_script(root, name, *arguments):
    subprocess.run(["sh", DEBIAN / name, *arguments], env={**os.environ, "DPKG_ROOT": str(root)},
                   stdin=subprocess.DEVNULL, check=True)


def test_the_first_install_brings_settings_and_replaces_none(tmp_path, settings):
    run_script(tmp_path, "postinst", "configure", "")
    assert settings.read_text() == EXAMPLE.read_text()

    settings.write_text("; mine\n")
    for earlier_version in ("", "0.2.0"):
        run_script(tmp_path, "postinst", "configure", earlier_version)
        assert settings.read_text() == "; mine\n"


def test_only_a_purge_takes_the_settings_and_it_leaves_the_database(tmp_path, settings):
    database = tmp_path / "var/lib/chatquota/chatquota.db"
    database.parent.mkdir(parents=True)
    database.touch()
    settings.touch()
    for action in ("upgrade", "remove"):
        run_script(tmp_path, "prerm", action)
        run_script(tmp_path, "postrm", action)
    assert settings.exists()

    run_script(tmp_path, "postrm", "purge")
    assert not settings.exists() and database.exists()
