"""Importing the wheel and selecting, beside Python's GPU monitors, on the same NVML double."""

import json
import sys
from collections.abc import Iterator
from importlib import import_module

from common import BUILD, REPO, Bench, Result, ms

OURS = "import devpick; print(devpick.select().spec)"
PEERS = {
    "gpustat": "import gpustat; print(max(gpustat.new_query(), key=lambda g: g.memory_free).index)",
    "nvitop": "import nvitop; print(max(nvitop.Device.all(), key=lambda g: g.memory_free()).index)",
}


def run(bench: Bench) -> Iterator[Result]:
    sys.path.append(str(REPO / "tests"))
    nvidia = import_module("nvidia")
    python = str(bench.folder / "env/bin/python")
    bench.output(sys.executable, "-m", "venv", "--without-pip", str(bench.folder / "env"))
    bench.output(sys.executable, "-m", "pip", "--python", python, "install", str(REPO), *PEERS)
    description = bench.folder / "machine.json"
    bench.env["NVIDIA_DOUBLE"] = str(description)
    bench.env["LD_LIBRARY_PATH"] = f"{BUILD}/doubles/cuda:{BUILD}/doubles/nvml"
    for count in (1, 8):
        cards = (nvidia.gpu("h100", index) for index in range(count))
        description.write_text(json.dumps(nvidia.machine(*cards)))
        sources = ("pass", OURS, *PEERS.values())
        bare, ours, *peers = bench.seconds(*([python, "-c", source] for source in sources))
        yield Result(
            f"Python: start ({ms(bare)}), import and select among {count} doubled GPUs",
            ms(ours),
            ", ".join(f"{name} {ms(time)}" for name, time in zip(PEERS, peers)),
            "half the faster peer's",
            ours <= min(peers) / 2,
        )
