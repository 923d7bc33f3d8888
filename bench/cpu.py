"""`measure cpu` beside likwid-bench."""

import re
import time
from collections.abc import Iterator
from statistics import median
from typing import Any

from common import DEVPICK, Bench, Result, ms

KERNELS = {"avx512": "avx512_fma", "avx2": "avx_fma", "sse2": "sse"}


def likwid(bench: Bench, kernel: str, size: str, threads: int) -> float:
    text = bench.output("likwid-bench", "-t", kernel, "-W", f"N:{size}:{threads}")
    unit = "MByte" if kernel.startswith("load") else "MFlops"
    return float(re.findall(rf"^{unit}/s:\s+(\S+)", text, re.MULTILINE)[0]) / 1e3


def run(bench: Bench) -> Iterator[Result]:
    command = [DEVPICK, "measure", "cpu", "--json"]

    def measure() -> Any:
        return bench.json(*command)["devices"][-1]["apis"][0]["measured"]

    first = measure()
    threads, kernel = first["threads"], KERNELS[first["instructions"]]
    tests = {
        "fp64_gflops": (f"peakflops_{kernel}", f"{16 * threads}kB", 1),
        "fp32_gflops": (f"peakflops_sp_{kernel}", f"{16 * threads}kB", 1),
        # A hypervisor moves CPUs between memory channels, so this is compared in several turns.
        "memory_gb_s": ("load_" + kernel.removesuffix("_fma"), "2GB", 5),
    }
    peer_seconds = 0.0
    for key, (test, size, turns) in tests.items():
        pairs = []
        for _ in range(turns):
            started = time.monotonic()
            peer = likwid(bench, test, size, threads)
            peer_seconds += (time.monotonic() - started) / turns
            pairs.append((median(measure()[key] for _ in range(3)), peer))
        ours, peer = sorted(pairs, key=lambda pair: pair[0] / pair[1])[turns // 2]
        share = ours / peer
        met = 0.95 <= share <= 1.25
        figure = f"{ours:.0f} ({share:.0%})"
        yield Result(f"`measure cpu`, {key}", figure, f"likwid {peer:.0f}", "95% to 125%", met)
    (seconds,) = bench.seconds(command, runs=9)
    peer_time = f"likwid {peer_seconds:.1f} s"
    yield Result("`measure cpu`, time", ms(seconds), peer_time, "250 ms", seconds <= 0.25)
