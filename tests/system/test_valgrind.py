"""Memcheck on every verb, and on the probe and its workers. It sees uninitialised reads."""

import shutil

import fit_families
import fleets
import nvidia
import pytest
import snapshots
import trees
from harness import BUILD, hip_device

# The doubles keep their descriptions, as drivers keep their state.
MEMCHECK = [
    "--quiet",
    "--trace-children=yes",
    "--trace-children-skip=*/true",
    "--leak-check=full",
    "--show-leak-kinds=definite",
    "--error-markers=MEMCHECK,",
]
COMMANDS = [
    "devpick",
    "devpick list --json",
    "devpick list --root root",
    "devpick list --format prometheus --machine fleet.jsonl",
    "devpick select --count 2 --explain",
    "devpick run --reserve 1G -- true",
    "devpick dispatch gemm 4096 --machine host.json",
    "devpick fit model.gguf --machine fleet.jsonl",
    "devpick doctor --bundle bundle.tar",
    "devpick catalog add",
    "devpick catalog report",
    "devpick measure cuda:0",
    "tests/runtime init shutdown",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_memcheck_is_silent(devpick, command):
    folder = devpick.folder
    sliced = nvidia.mig(nvidia.gpu("a100_40gb", 2), "1g.5gb", "3g.20gb")
    devpick.use_nvidia(nvidia.machine(nvidia.gpu("h100", 0), nvidia.gpu("h100", 1), sliced))
    devpick.use_hip(hip_device(9))
    trees.radeon(trees.host(folder / "root"), "mi300x", 3, partitions=2)
    fleets.fleet(devpick, fleets.host("one"), fleets.host("two"))
    cpu = snapshots.cpu(fp32_gflops=500, fp64_gflops=250, memory_gb_s=50)
    fleets.save(devpick, fleets.lines(fleets.host("one", fleets.gpu(0), cpu)), "host.json")
    fit_families.llama_1b().write(folder / "model.gguf")
    devpick.run("catalog", "add", "--machine", folder / "host.json")

    program, *arguments = command.split()
    checked = [*MEMCHECK, f"--log-file={folder}/memcheck.%p", BUILD / program, *arguments]
    patient = {"DEVPICK_TIMEOUT": "100"}
    devpick.run(*checked, program=shutil.which("valgrind"), env=patient, cwd=folder)
    reports = [log.read_text() for log in folder.glob("memcheck.*")]
    assert reports
    for report in reports:
        assert "MEMCHECK" not in report, report
