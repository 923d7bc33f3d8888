"""The cache and the stored measurements on a real file system that is full or read-only."""

import json
import subprocess

import pytest
from harness import by_spec
from nvidia import gpu, machine

# $0 is the home, and $1 the command. Figures are stored, the disk is spoilt, and all runs again.
SCRIPT = """set -e
mount -t tmpfs -o size=256k none "$0"
"$1" measure cuda:0 --json
rm -r "$0/.cache"
%s
"$1" list --json
"$1" measure cuda:0 --json
"$1" list --json
find "$0" -name '*.????????????????' >&2
"""


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        ('cat /dev/zero >"$0/filler" 2>/dev/null || true', "No space left"),
        ('mount -o remount,bind,ro "$0"', "Read-only file system"),
    ],
)
def test_a_spoilt_disk_loses_nothing_and_is_named(devpick, spoil, cause):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("this user cannot make a mount namespace")
    devpick.use_nvidia(machine(gpu("t4")))
    home = devpick.folder / "home"
    home.mkdir()
    env = devpick.env | {"HOME": str(home), "DEVPICK_CACHE_DIR": "", "DEVPICK_STATE_DIR": ""}
    command = ["unshare", "-rm", "sh", "-c", SCRIPT % spoil, home, *devpick.command()]
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    cards = [by_spec(json.loads(line), "cuda:0") for line in result.stdout.splitlines()]
    stored, listed, unstored, last = (card["apis"][0]["measured"] for card in cards)
    assert stored == listed == last
    assert unstored["fp32_gflops"] == stored["fp32_gflops"]
    assert cause in " ".join(result.stderr.split())
    assert not [line for line in result.stderr.splitlines() if line.startswith(str(home))]
