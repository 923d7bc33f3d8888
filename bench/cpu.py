"""`measure cpu` beside likwid-bench."""

import re
import time
from collections.abc import Iterator
from statistics import median

from common import DEVPICK, Bench, Result, ms

KERNELS = {"avx512": "avx512_fma", "avx2": "avx_fma", "sse2": "sse"}


def likwid(bench: Bench, kernel: str, size: str, threads: int, unit: str) -> float:
    text = bench.output("likwid-bench", "-t", kernel, "-W", f"N:{size}:{threads}")
    return float(re.findall(rf"^{unit}/s:\s+(\S+)", text, re.MULTILINE)[0]) / 1e3


def run(bench: Bench) -> Iterator[Result]:
    command = [DEVPICK, "measure", "cpu", "--json"]
    runs = [bench.json(*command)["devices"][-1]["apis"][0]["measured"] for _ in range(7)]
    threads, kernel = runs[0]["threads"], KERNELS[runs[0]["instructions"]]
    load = "load_" + kernel.removesuffix("_fma")
    started = time.monotonic()
    peers = {
        "fp64_gflops": likwid(bench, f"peakflops_{kernel}", f"{16 * threads}kB", threads, "MFlops"),
        "fp32_gflops": likwid(
            bench, f"peakflops_sp_{kernel}", f"{16 * threads}kB", threads, "MFlops"
        ),
        "memory_gb_s": likwid(bench, load, "2GB", threads, "MByte"),
    }
    peer_seconds = time.monotonic() - started
    for key, peer in peers.items():
        ours = median(figures[key] for figures in runs)
        share = ours / peer
        yield Result(
            f"`measure cpu`, {key}",
            f"{ours:.0f} ({share:.0%})",
            f"likwid {peer:.0f}",
            "95% to 125%",
            0.95 <= share <= 1.25,
        )
    (seconds,) = bench.seconds(command, runs=9)
    peer_time = f"likwid {peer_seconds:.1f} s"
    yield Result("`measure cpu`, time", ms(seconds), peer_time, "250 ms", seconds <= 0.25)
