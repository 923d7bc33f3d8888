"""devpick_init() with a warm cache beside the bare driver calls, and the calls after it."""

from collections.abc import Iterator
from statistics import median

from common import BUILD, Bench, Result, ms

LATER_CALLS = ["devpick_init(NULL)", "devpick_get_info", "devpick_get_handle"]


def run(bench: Bench) -> Iterator[Result]:
    program = str(BUILD / "bench/bench_open")
    for api in ("opencl", "vulkan"):
        bench.output(program, api, "devpick")
        # In turns, so that drift hits both alike.
        turns = [
            (bench.output(program, api, "bare") + bench.output(program, api, "devpick")).split()
            for _ in range(60)
        ]
        bare, ours, *later = (median(map(float, column)) for column in zip(*turns))
        yield Result(
            f"`devpick_init`, {api}",
            f"{ms(ours)} ({ours / bare:.2f} x)",
            f"bare calls {ms(bare)}",
            "1.1 x",
            ours <= 1.1 * bare,
        )
    for call, seconds in zip(LATER_CALLS, later):
        yield Result(f"`{call}`, later", f"{seconds * 1e9:.1f} ns", "", "20 ns", seconds < 20e-9)
