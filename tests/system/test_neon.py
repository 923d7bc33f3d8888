"""The NEON path of the CPU kernels, built for aarch64 and run under qemu."""

import shutil
import subprocess

import pytest
from harness import REPO

PROGRAM = """
#include "backends/cpu/kernels.h"
#include <stdio.h>
int main(void) {
    static _Alignas(256) uint64_t words[64] = {[0] = 40, [63] = 2};
    const struct dp_cpu_kernels *k = dp_cpu_kernel_sets[0];
    printf("%s %d %f %f %d", k->name, k->chains, k->grow_fp64(1, 3), k->grow_fp32(1, 3),
           (int)k->sum(words, sizeof words));
}
"""


def test_neon_kernels_are_right_and_fused(tmp_path):
    if not shutil.which("aarch64-linux-gnu-gcc") or not shutil.which("qemu-aarch64"):
        pytest.skip("the aarch64 compiler or qemu is not installed")
    (tmp_path / "main.c").write_text(PROGRAM)
    sources = [tmp_path / "main.c", REPO / "src/backends/cpu/kernels.c"]
    flags = ["-O2", "-ffp-contract=fast", "-static", "-ffunction-sections", "-Wl,--gc-sections"]
    paths = [f"-I{REPO}/src", f"-I{REPO}/include", "-idirafter", "/usr/include"]
    program = tmp_path / "neon"
    subprocess.run(["aarch64-linux-gnu-gcc", *flags, *paths, *sources, "-o", program], check=True)
    name, chains, *results = subprocess.check_output(["qemu-aarch64", program], text=True).split()
    grown = 8 * sum(range(int(chains) + 1))
    assert (name, [float(result) for result in results]) == ("neon", [grown, grown, 42])
    code = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", program], text=True)
    assert code.count("fmla") >= 2 * int(chains)
