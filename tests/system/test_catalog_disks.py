"""Catalogs and exports on a file system that is really full, or read-only."""

import subprocess

import pytest
from catalogs import Catalog, model
from harness import BUILD
from snapshots import machine


@pytest.fixture
def on_disk(devpick):
    """Runs a script in a home of 64 KiB, and returns the lines that it prints."""
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("this user cannot make a mount namespace")
    (devpick.folder / "home").mkdir()
    del devpick.env["DEVPICK_STATE_DIR"]
    _, path = devpick.machine(machine(model(measured={"fp32_gflops": 59000})))
    variables = {"HOME": str(devpick.folder / "home"), "MACHINE": f"--machine={path}"}
    variables |= {"PATH": f"{BUILD}:{devpick.env['PATH']}", "TMPDIR": str(devpick.folder)}

    def run(script, *arguments):
        start = 'mount -t tmpfs -o size=64k none "$HOME" && cd "$HOME" || exit; exec 2>&1\n'
        command = ["unshare", "-rm", "sh", "-c", start + script, *arguments]
        printed = subprocess.check_output(command, env=devpick.env | variables, text=True)
        return printed.splitlines()

    return run


def test_a_full_disk(devpick, on_disk):
    remote = devpick.folder / "remote"
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    theirs = Catalog(devpick)
    theirs.add(model("Theirs"))
    theirs.run("push", remote)
    script = """
        devpick catalog add "$MACHINE" --label=early; echo old > gpus.csv
        cat /dev/zero > filler 2> /dev/null
        devpick catalog add "$MACHINE" || echo $?
        devpick catalog pull "$0" || echo $?
        devpick list "$MACHINE" --format=csv -o gpus.csv || echo $?
        TMPDIR=$HOME devpick catalog push "$0" || echo $?
        cat gpus.csv; find . -type f | wc -l
        rm filler; devpick catalog pull "$0"; devpick catalog push "$0"
    """
    added, *failures, old, files, pulled, pushed = on_disk(script, remote)
    assert [line for line in failures if not line.startswith("devpick: ")] == ["1"] * 4
    assert all("No space left" in line for line in failures[:6:2])
    assert (added, old, files) == ("added 1 entry; 0 already there", "old", "3")
    assert pulled == "pulled 1 entry; 0 already there"
    assert pushed == "pushed 1 entry; 1 already there"


def test_a_home_that_is_read_only_or_missing(on_disk):
    script = """
        cd /; mount -t tmpfs -o ro none "$HOME"
        for HOME in "$HOME" "$HOME/missing"; do
            devpick catalog add "$MACHINE" || echo $?
            devpick catalog list --json
            devpick doctor "$MACHINE" > /dev/null; echo $?
        done
    """
    printed = on_disk(script)
    assert all("cannot make the folder" in line for line in printed[::4])
    assert printed[1:4] == printed[5:] == ["1", '{"records":[]}', "0"]
