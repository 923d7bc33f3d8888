"""`measure opencl` beside clpeak and `measure cpu`, and the time that it and Vulkan's take."""

import re
import time
from collections.abc import Iterator
from statistics import median

from common import DEVPICK, Bench, Result, ms

CLPEAK_TESTS = {
    "fp64_gflops": "--compute-dp",
    "fp32_gflops": "--compute-sp",
    "memory_gb_s": "--global-bandwidth",
}


def figures(bench: Bench, spec: str) -> dict[str, float]:
    """The medians of several runs."""
    runs = [
        route["measured"]
        for _ in range(5)
        for device in bench.json(DEVPICK, "measure", spec, "--json")["devices"]
        for route in device["apis"]
        if route.get("spec") == spec
    ]
    return {key: median(measured[key] for measured in runs) for key in CLPEAK_TESTS}


def clpeak(bench: Bench, test: str) -> float:
    """Its best vector width."""
    text = bench.output("clpeak", "-p", "0", "-d", "0", test)
    return max(map(float, re.findall(r"^\s+(?:float|double)\d*\s+: (\S+)", text, re.MULTILINE)))


def run(bench: Bench) -> Iterator[Result]:
    opencl, cpu = figures(bench, "opencl:0:0"), figures(bench, "cpu")
    started = time.monotonic()
    peers = {key: clpeak(bench, test) for key, test in CLPEAK_TESTS.items()}
    peer_time = f"clpeak, those three tests, {time.monotonic() - started:.0f} s"
    for key, ours in opencl.items():
        for name, peer, least in (("clpeak", peers[key], 2), ("`measure cpu`", cpu[key], 0.85)):
            has_target = key != "memory_gb_s"
            yield Result(
                f"`measure opencl`, {key}",
                f"{ours:.0f} ({ours / peer:.2f} x)",
                f"{name} {peer:.0f}",
                f"{least} x" if has_target else "",
                ours >= least * peer if has_target else None,
            )
    for spec, peer_text, most in (("opencl:0:0", peer_time, 1), ("vulkan:0", "", 2)):
        (seconds,) = bench.seconds([DEVPICK, "measure", spec, "--json"], runs=3)
        yield Result(
            f"`measure {spec}`, time", ms(seconds), peer_text, f"{most} s", seconds <= most
        )
