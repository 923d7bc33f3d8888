"""Importing the wheel and selecting, beside Python's GPU monitors, on the same NVML double."""

from collections.abc import Iterator

from common import Bench, Result, ms, test_module

OURS = "import devpick; print(devpick.select().spec)"
PEERS = {
    "gpustat": "import gpustat; print(max(gpustat.new_query(), key=lambda g: g.memory_free).index)",
    "nvitop": "import nvitop; print(max(nvitop.Device.all(), key=lambda g: g.memory_free()).index)",
}


def run(bench: Bench) -> Iterator[Result]:
    python = bench.python()
    for count in (1, 8):
        bench.use_nvidia(*(test_module("nvidia").gpu("h100", index) for index in range(count)))
        sources = ("pass", OURS, *PEERS.values())
        bare, ours, *peers = bench.seconds(*([python, "-c", source] for source in sources))
        yield Result(
            f"Python: start ({ms(bare)}), import and select among {count} doubled GPUs",
            ms(ours),
            ", ".join(f"{name} {ms(time)}" for name, time in zip(PEERS, peers)),
            "half the faster peer's",
            ours <= min(peers) / 2,
        )
