"""Dispatch: what a call costs, and its times for the CPU beside OpenBLAS's."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from common import BUILD, DEVPICK, Bench, Result, ms
from selection import machine

SIDES = (512, 1024, 2048, 3000, 4096, 8192)
OPERATIONS = ("gemm 64", "gemm 4096", "gemm 200000", "gemv 4096", "raw 1e12 1G")


def calls(bench: Bench) -> Iterator[Result]:
    for count in (1, 2, 8):
        snapshot = machine(count)
        snapshot["host"] = {"cpu": {"cores": 16}}
        for n, device in enumerate(snapshot["devices"]):
            device |= {"utilization": count - n, "links": []}  # each beats the one before
        path = bench.folder / "machine.json"
        path.write_text(json.dumps(snapshot))
        for operation in OPERATIONS:
            command = (str(BUILD / "bench/bench_dispatch"), str(path), operation)
            runs = [map(float, bench.output(*command).split()) for _ in range(3)]
            verdict, cost, break_even, split = map(min, zip(*runs))
            yield Result(
                f"dispatch {operation}, {count} GPUs, in C",
                f"{verdict:.0f} ns (cost {cost:.0f}, break-even {break_even:.0f}, "
                f"split {split:.0f})",
                "",
                "100 ns",
                verdict < 100,
            )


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
