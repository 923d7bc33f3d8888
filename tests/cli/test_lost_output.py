"""Output that cannot be written is never reported as a success."""

import os
import signal
import subprocess

import pytest
from harness import EMULATED
from snapshots import card, cpu, machine

pytestmark = pytest.mark.skipif(EMULATED, reason="a launcher stands between the streams")

# Enough devices that the long forms overflow the stream's buffer.
SAVED = machine(*map(card, range(40)), cpu(fp32_gflops=900, fp64_gflops=400, memory_gb_s=90))
VERBS = [[], ["select"], ["select", "--json"], ["dispatch", "gemm", "64"], ["list"]]


def finish(process):
    _, errors = process.communicate()
    return process.returncode, errors


def on_full_disk(devpick, *arguments, stream="stdout"):
    with open("/dev/full", "w") as full:
        return finish(devpick.start(*arguments, **{stream: full}))


def closing(*streams):
    return {"preexec_fn": lambda: [os.close(stream) for stream in streams]}


@pytest.mark.parametrize("verb", VERBS)
def test_a_full_disk_and_a_closed_stream(devpick, verb):
    arguments = (*verb, *devpick.machine(SAVED))
    status, errors = on_full_disk(devpick, *arguments)
    assert status == 1 and "cannot write the output" in errors
    assert "cannot write the output" in devpick.error(1, *arguments, **closing(1))
    devpick.run(*arguments, status=1, **closing(0, 1, 2))


def test_help_on_a_full_disk(devpick):
    assert on_full_disk(devpick, "--version") == (
        1,
        "devpick: cannot write the output: No space left on device\n",
    )
    assert on_full_disk(devpick, "help", "--format", "zsh")[0] == 1
    assert on_full_disk(devpick, "run", "--help")[0] == 125


@pytest.mark.parametrize(("is_default", "status"), [(True, -signal.SIGPIPE), (False, 1)])
def test_a_pipe_that_nobody_reads(devpick, is_default, status):
    reading, writing = os.pipe()
    os.close(reading)
    # Python ignores SIGPIPE, and a child inherits that unless it is restored.
    options = {"stdout": writing, "restore_signals": is_default}
    assert finish(devpick.start("select", *devpick.machine(SAVED), **options))[0] == status
    os.close(writing)


def test_a_lost_explanation_or_warning_is_a_failure(devpick):
    source = devpick.machine(machine(card(0)))
    assert on_full_disk(devpick, "select", *source, stream="stderr")[0] == 0
    assert on_full_disk(devpick, "select", "--explain", *source, stream="stderr")[0] == 1
    assert on_full_disk(devpick, "select", "hip", *source, stream="stderr")[0] == 3
    source = devpick.machine(machine(card(0, state="broken", reason="it is")))
    assert devpick.out("select", *source, status=1, **closing(2)) == "cpu"


def test_closed_streams_that_are_not_needed_do_no_harm(devpick):
    assert devpick.out("select", "cpu", **closing(0, 2)) == "cpu"
    assert devpick.error(1, "select", "--machine", "-", **closing(0))


def test_output_does_not_go_to_a_file_that_took_the_closed_streams_place(devpick):
    process = devpick.start("list", "--format", "csv", stdin=subprocess.DEVNULL, **closing(1))
    status, errors = finish(process)
    assert status == 1 and "Bad file descriptor" in errors
