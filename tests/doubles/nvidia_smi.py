"""Stands in for nvidia-smi on the machine that NVIDIA_DOUBLE describes: -L, -q and --query-gpu."""

import json
import os
import sys
from pathlib import Path

machine = json.loads(Path(os.environ["NVIDIA_DOUBLE"]).read_text())
FIELDS = {
    "uuid": lambda gpu: gpu["uuid"],
    "name": lambda gpu: gpu["name"],
    "pci.bus_id": lambda gpu: "0000" + gpu["pci"].upper(),
    "driver_version": lambda gpu: machine["driver_version"],
    "compute_cap": lambda gpu: "{}.{}".format(*gpu["capability"]),
    "vbios_version": lambda gpu: gpu["vbios"],
    "compute_mode": lambda gpu: {0: "Default", 3: "Exclusive_Process"}[gpu["compute_mode"]],
    "memory.total": lambda gpu: gpu["memory_total"] >> 20,
    "memory.used": lambda gpu: gpu["memory_used"] >> 20,
    "memory.free": lambda gpu: (
        (gpu["memory_total"] - gpu["memory_reserved"] - gpu["memory_used"]) >> 20
    ),
    "utilization.gpu": lambda gpu: gpu["utilization"],
    "temperature.gpu": lambda gpu: gpu["temperature"],
    "power.draw": lambda gpu: f"{gpu['power_mw'] / 1000:.2f}",
    "enforced.power.limit": lambda gpu: f"{gpu['power_limit_mw'] / 1000:.2f}",
    "pcie.link.gen.current": lambda gpu: gpu["pcie_gen"],
    "pcie.link.gen.max": lambda gpu: gpu["max_pcie_gen"],
    "pcie.link.width.current": lambda gpu: gpu["pcie_width"],
    "pcie.link.width.max": lambda gpu: gpu["max_pcie_width"],
}


def answer(gpu, name):
    read = FIELDS[name]
    try:
        return gpu.get("smi_says", {}).get(name) or str(read(gpu))
    except KeyError:
        return "[N/A]"


for index, gpu in enumerate(machine["gpus"]):
    if sys.argv[1].startswith("--query-gpu="):
        print(", ".join(answer(gpu, name) for name in sys.argv[1].split("=")[1].split(",")))
    else:
        print(f"GPU {index}: {gpu['name']} (UUID: {gpu['uuid']})")
