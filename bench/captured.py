"""Listing a captured machine of 256 CPUs and 64 GPU partitions, each linked to every other."""

from collections.abc import Iterator

from common import DEVPICK, Bench, Result, ms, test_module


def run(bench: Bench) -> Iterator[Result]:
    trees = test_module("trees")
    root = trees.host(bench.folder / "root", cores=128, siblings=2, ram=2048, available=2000)
    for bus in range(1, 9):
        trees.radeon(root, "mi300x", bus, partitions=8, peers=64)
    for function in range(256):
        trees.pci(root, f"0001:{function:02x}:00.0", "1022:14a4", pci_class=0x060000)
    listing = [DEVPICK, "list", "--json", "--root", str(root)]
    snapshot = bench.json(*listing)
    partitions = sum("parent" in device for device in snapshot["devices"])
    what = f"`list --root`, {snapshot['host']['cpu']['logical']} CPUs and {partitions} partitions"
    (seconds,) = bench.seconds(listing, runs=60)
    yield Result(what, ms(seconds), "", "20 ms", seconds < 0.02)
