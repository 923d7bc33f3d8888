"""--ssh and --sudo against a real sshd on loopback. It needs root."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import by_spec
from jobs import eventually
from sshd import USERS, sshd


@pytest.fixture(scope="module")
def server():
    if os.getuid() != 0 or subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
        pytest.skip("this needs root and mount namespaces")
    with sshd() as folder:
        yield folder


@pytest.fixture
def near(devpick, server):
    devpick.env["PATH"] = f"{server / 'bin'}:{devpick.env['PATH']}"
    return devpick


def logins(server):
    return (server / "log").read_text().count("Accepted publickey")


def probes_running(server):
    found = subprocess.run(
        ["pgrep", "-f", f"^{server}/.*/devpick-probe-"], check=False, capture_output=True
    )
    return found.stdout.split()


@pytest.mark.parametrize("user", USERS)
def test_each_login_shell_takes_one_login_to_push_and_one_to_reuse(near, server, user):
    for start_up in (".bashrc", ".cshrc"):
        (server / user / start_up).write_text("echo -n Good morning\n")
    before = logins(server)
    for _ in range(2):
        result = near.run("list", "--json", "--ssh", f"{user}@node")
        assert json.loads(result.stdout)["host"]["name"] == os.uname().nodename
        assert result.stderr == ""
    assert logins(server) == before + 2
    (probe,) = (server / user / ".cache/devpick/probes").iterdir()
    assert probe.stat().st_mode & 0o777 == 0o700


def test_the_users_settings_for_a_host_are_no_obstacle(near):
    assert near.out("select", "--ssh", "interactive") == "cpu"


def test_a_master_connection_is_used_but_never_started(near, server):
    assert near.out("select", "--ssh", "shared") == "cpu"
    assert not (server / "master").exists()
    subprocess.run([server / "bin/ssh", "shared", "true"], check=True)
    before = logins(server)
    assert near.out("select", "--ssh", "shared") == "cpu"
    assert logins(server) == before


def test_sudo_measures_as_root_and_leaves_the_user_no_file_of_roots(near, server):
    before = logins(server)
    snapshot = near.json("measure", "cpu", "--ssh", "bash@node", "--sudo")
    assert by_spec(snapshot, "cpu")["apis"][0]["measured"]["fp32_gflops"] > 0
    assert logins(server) == before + 1
    assert list((server / "root/.local/state/devpick/measurements").glob("*.json"))
    assert [path for path in (server / "bash").glob(".*/**/*") if path.stat().st_uid == 0] == []


def test_refusals_are_passed_on(near):
    assert "Permission denied" in near.error(1, "list", "--ssh", "stranger@node")
    assert "--sudo needs" in near.error(1, "list", "--ssh", "sh@node", "--sudo")


def test_a_dropped_link_is_reported_and_ends_the_load_there(near, server):
    with near.start("measure", "cpu", "--duration=10m", "--ssh", "sh@node") as call:
        try:
            eventually(lambda: len(probes_running(server)) == 3)
            (ssh,) = Path(f"/proc/{call.pid}/task/{call.pid}/children").read_text().split()
            os.kill(int(ssh), signal.SIGKILL)
            assert "connection ended" in call.communicate(timeout=30)[1]
        finally:
            call.kill()
    assert call.returncode == 1
    eventually(lambda: not probes_running(server))
