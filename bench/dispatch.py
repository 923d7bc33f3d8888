"""Dispatch: what a call costs, and its times for the CPU beside OpenBLAS's."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

from common import BUILD, DEVPICK, Bench, Result, ms
from selection import machine

SIDES = (512, 1024, 2048, 3000, 4096, 8192)
WHOLE = ("gemm 64", "gemm 4096", "gemv 4096", "raw 1e12 1G")
SLICED = ("gemm 1e8x4096x4096", "gemv 1e6", "raw 1e15 1T")
TILED = ("gemm 200000", "gemm 1e6", "gemm 20000x3e6x3e6")
CALLS = ("the verdict", "a cost", "the break-even size", "the split")


def server(count: int, alike: bool) -> dict[str, Any]:
    """Unlike GPUs differ in load and free memory, and each beats the one before."""
    snapshot = machine(count)
    snapshot["host"] = {"cpu": {"cores": 16, "last_level_cache": 32 << 20}}
    for n, device in enumerate(snapshot["devices"]):
        device |= {"utilization": 0 if alike else count - n, "links": []}
        if alike:
            device["memory"]["free"] = device["memory"]["total"]
    return snapshot


def calls(bench: Bench) -> Iterator[Result]:
    """Each row is the slowest of its operations."""
    path = bench.folder / "machine.json"

    def nanoseconds(operation: str) -> list[float]:
        command = (str(BUILD / "bench/bench_dispatch"), str(path), operation)
        runs = [map(float, bench.output(*command).split()) for _ in range(3)]
        return [min(times) for times in zip(*runs)]

    for gpus, count in (("1 GPU", 1), ("2 unlike", 2), ("8 alike", 8), ("8 unlike", 8)):
        path.write_text(json.dumps(server(count, "alike" in gpus)))
        for work, operations in (("whole", WHOLE), ("sliced", SLICED), ("tiled", TILED)):
            for call, times in zip(CALLS, zip(*map(nanoseconds, operations))):
                name = f"dispatch in C: {call}, {work} work, {gpus}"
                yield Result(name, f"{max(times):.0f} ns", "", "100 ns", max(times) < 100)


def accuracy(bench: Bench, kind: str) -> Iterator[Result]:
    """A virtual machine's speed drifts, so each timing follows a measurement of its own."""
    rounds = 3 if kind == "gemm" else 5
    pairs = defaultdict(list)
    for _, dtype, side in product(range(rounds), ("f32", "f64"), SIDES):
        bench.output(DEVPICK, "measure", "cpu")
        operation = (kind.removesuffix("-transposed"), str(side), "--type", dtype)
        ours = bench.json(DEVPICK, "dispatch", *operation, "--json")["cpu_seconds"]
        kernel, real = bench.output(str(BUILD / "bench/bench_blas"), kind, dtype, str(side)).split()
        pairs[dtype, side].append((ours, float(real)))
    for (dtype, side), times in pairs.items():
        ours, peer = sorted(times, key=lambda pair: pair[0] / pair[1])[rounds // 2]
        yield Result(
            f"dispatch's CPU time, {kind} {side} {dtype}",
            f"{ms(ours)} ({ours / peer - 1:+.0%})",
            f"OpenBLAS ({kernel}) {ms(peer)}",
            "within 30%",
            abs(ours / peer - 1) <= 0.3,
        )


def run(bench: Bench) -> Iterator[Result]:
    # Variables such as OPENBLAS_CORETYPE would hold it below this CPU's best kernel.
    bench.env = {name: value for name, value in bench.env.items() if "OPENBLAS" not in name}
    yield from calls(bench)
    for kind in ("gemm", "gemv", "gemv-transposed"):
        yield from accuracy(bench, kind)
