"""Cards with a kernel file that blocks whoever opens it: a FUSE mount that nothing serves."""

import json
import os
import tarfile

import pytest
import trees
from harness import GIB, hip_device
from namespace import Inside
from portable import device

# $0 is a tree, whose proc/driver stands in for this machine's. $1 is the file to block, if any.
WEDGE = """set -e
if [ -n "$1" ]; then
    exec 9<>/dev/fuse
    mount -i -t fuse -o fd=9,rootmode=100000,user_id=0,group_id=0 none "$0/$1"
fi
[ ! -d "$0/proc/driver" ] || mount --rbind "$0/proc/driver" /proc/driver
shift
exec "$@"
"""
CARD = "sys/bus/pci/devices/0000:03:00.0"
SENSOR = f"{CARD}/hwmon/hwmon3/temp1_input"
INFORMATION = "proc/driver/nvidia/gpus/0000:03:00.0/information"


class Wedgeable(Inside):
    blocked = ""

    def block(self, name):
        if not os.access("/dev/fuse", os.R_OK | os.W_OK):
            pytest.skip("this user cannot use FUSE")
        trees.write(self.root, {name: ""})
        self.blocked = name
        self.env["DEVPICK_TIMEOUT"] = "1"

    def command(self, *arguments, program="devpick"):
        inner = super().command(*arguments, program=program)
        return ["unshare", "-rm", "sh", "-c", WEDGE, str(self.root), self.blocked, *inner]


@pytest.fixture
def inside(tmp_path):
    return Wedgeable(tmp_path)


@pytest.mark.parametrize("partitions", [1, 2])
def test_the_probe_reads_what_a_tree_gives(inside, partitions):
    files = {"gpu_busy_percent": 37, "current_link_width": 4, "current_compute_partition": "DPX"}
    trees.radeon(inside.root, "mi300x", 3, partitions=partitions, **files)
    trees.write(inside.root, {SENSOR: 71000})
    live = inside.json("list")
    assert live["backends"]["kernel"] == {"status": "ok"}
    card = live["devices"][0]
    assert (card["utilization"], card["temperature_c"], card["pcie"]) == (37, 71, {"width": 4})
    for one, other in zip(live["devices"][:-1], inside.cards("--root", inside.root), strict=True):
        assert one.keys() ^ other.keys() <= {"reason", "leases", "budget"}
    trees.write(inside.root, {SENSOR: 72000})
    assert inside.cards()[0]["temperature_c"] == 72


def test_a_sensor_that_blocks_is_a_fault_and_the_card_is_still_listed(inside):
    trees.radeon(inside.root, "rx6800xt", 3, used=GIB)
    inside.use_hip(hip_device(3))
    assert inside.cards()[0]["state"] == "ok"
    inside.block(SENSOR)
    snapshot = inside.json("list")
    card = snapshot["devices"][0]
    assert (card["name"], card["memory"]["free"]) == ("AMD Radeon RX 6800 XT", 15 * GIB)
    assert snapshot["backends"]["kernel"]["status"] == "timeout"
    assert "kernel timed out: the driver did not answer" in inside.out("list")
    bundle = inside.folder / "report.tar"
    report = json.loads(inside.out("doctor", "--json", "--bundle", bundle, status=3))
    assert ("driver_hangs", "kernel") in [
        (it["id"], it.get("backend")) for it in report["findings"]
    ]
    with tarfile.open(bundle) as tar:
        assert any(name.endswith("/mem_info_vram_used") for name in tar.getnames())


@pytest.mark.parametrize(
    ("ids", "driver", "name"),
    [
        ("8086:56a0", "xe", f"{CARD}/tile0/gt0/freq0/throttle/status"),
        ("1002:73bf", "amdgpu", f"{CARD}/current_link_speed"),
        ("10de:2684", "nvidia", INFORMATION),
    ],
)
def test_other_files_that_block(inside, ids, driver, name):
    trees.pci(inside.root, "0000:03:00.0", ids, driver)
    inside.block(name)
    snapshot = inside.json("list")
    assert snapshot["devices"][0]["pci_id"] == ids
    assert snapshot["backends"]["kernel"]["status"] == "timeout"


def test_a_denied_nvidia_cards_node_is_named_by_its_minor(inside):
    trees.pci(inside.root, "0000:03:00.0", "10de:2684", "nvidia")
    trees.write(inside.root, {INFORMATION: "Model: \t\t RTX\nDevice Minor: \t 2"})
    (card,) = inside.cards()
    assert (card["state"], card["node"]["path"]) == ("denied", "/dev/nvidia2")
    assert "minor" not in card


def test_f11_a_sleeping_card_is_passed_over_beside_one_that_is_awake(inside):
    trees.radeon(inside.root, "rx6800xt", 3, power__runtime_status="suspended")
    trees.radeon(inside.root, "rx6700xt", 4, gpu_busy_percent=37)
    inside.block(SENSOR)
    del inside.env["DEVPICK_TIMEOUT"]
    assert [card.get("utilization") for card in inside.cards()] == [None, 37]


def test_no_probe_starts_without_an_awake_card_of_these_drivers(inside):
    trees.pci(inside.root, "0000:01:00.0", "10de:2684", "nouveau")
    trees.radeon(inside.root, "rx6800xt", 3, power__runtime_status="suspended")
    inside.use_vulkan(device("RADV", "amd", bus=3))
    snapshot = inside.json("list", "--api", "vulkan", env={"DEVPICK_PROBE": "/missing"})
    assert "kernel" not in snapshot["backends"]
