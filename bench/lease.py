"""What `run` adds to a job's start, how soon a freed card is used, and what waiting costs.

The GPUs are the drivers' doubles, so the probe's share is less than on real cards.
"""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from common import DEVPICK, Bench, Result, ms, test_module

RUN = [DEVPICK, "run", "cuda:0", "--"]
HOLD = ["sh", "-c", "echo; read _"]


class Job:
    """Holds until it is killed."""

    def __init__(self, bench: Bench, stack: ExitStack, prefix: list[str]) -> None:
        pipe = subprocess.PIPE
        self.process = stack.enter_context(
            subprocess.Popen([*prefix, *HOLD], env=bench.env, stdin=pipe, stdout=pipe, stderr=pipe)
        )
        stack.callback(self.process.kill)

    def await_start(self) -> None:
        assert self.process.stdout and self.process.stdout.readline()

    def await_queue(self) -> None:
        assert self.process.stderr and self.process.stderr.readline()

    def cpu_seconds(self) -> float:
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def handovers(bench: Bench, prefix: list[str], waiters: int) -> list[float]:
    """From the SIGKILL of each holder to the next job's first output."""
    times: list[float] = []
    with ExitStack() as stack:
        line = [Job(bench, stack, prefix)]
        line[0].await_start()
        while len(times) < 40:
            while len(line) <= waiters:
                line.append(Job(bench, stack, prefix))
                if prefix == RUN:
                    line[-1].await_queue()
            time.sleep(0.1)
            start = time.perf_counter()
            line.pop(0).process.kill()
            line[0].await_start()
            times.append(time.perf_counter() - start)
    return times


def cpu_share(bench: Bench, waiters: int) -> float:
    """Of one core, for each waiter."""
    with ExitStack() as stack:
        Job(bench, stack, RUN).await_start()
        jobs = [Job(bench, stack, RUN) for _ in range(waiters)]
        for job in jobs:
            job.await_queue()
        assert len(json.loads(bench.output(DEVPICK, "list", "--json"))["queue"]) == waiters
        time.sleep(1)
        before = sum(job.cpu_seconds() for job in jobs)
        time.sleep(3)
        return (sum(job.cpu_seconds() for job in jobs) - before) / 3 / waiters


def run(bench: Bench) -> Iterator[Result]:
    bench.use_nvidia(*(test_module("nvidia").gpu("h100", index) for index in range(8)))
    flock = ["flock", "--no-fork", str(bench.folder / "flock")]
    bare, locked, probe, leased = bench.seconds(
        ["true"], [*flock, "true"], [DEVPICK, "select"], [DEVPICK, "run", "--", "true"], runs=300
    )
    added = leased - probe  # the start of `true` itself is counted against it
    ours = f"{ms(added)} (`select` takes {ms(probe)})"
    what = "`run` adds to a job's start, beyond the probe"
    yield Result(what, ours, f"flock {ms(locked - bare)}", "2 ms", added < 2e-3)
    peer = f"flock {ms(median(handovers(bench, flock, 1)))}"
    for waiters in (1, 64):
        times = handovers(bench, RUN, waiters)
        ours = f"{ms(median(times))}, at worst {ms(max(times))}"
        what = f"from a holder's SIGKILL to the next job's output, {waiters} waiting"
        yield Result(what, ours, peer, "10 ms", median(times) < 10e-3)
    for waiters in (8, 256):
        share = cpu_share(bench, waiters)
        what = f"a waiter's share of one core, {waiters} waiting"
        yield Result(what, f"{share:.3%}", "", "0.1%", share < 1e-3)
