"""This machine with made-up PCI devices, in a mount namespace of its own."""

import json
import subprocess

import pytest
import trees
from harness import gpus
from nvidia import gpu, machine


@pytest.fixture
def inside(devpick):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("this user cannot make a mount namespace")
    devices = devpick.folder / "sys/bus/pci/devices"

    def run(*arguments, env=None):
        script = 'mount --bind "$0" /sys/bus/pci/devices && exec "$@"'
        command = ["unshare", "-rm", "sh", "-c", script, devices, *devpick.command(*arguments)]
        return subprocess.run(
            command, env=devpick.env | (env or {}), capture_output=True, text=True, check=True
        )

    return run


def cards(result):
    return [d for d in json.loads(result.stdout)["devices"] if d["kind"] != "cpu"]


def test_f6_a_card_whose_drivers_both_fail_is_listed_with_the_cause(devpick, inside):
    trees.pci(devpick.folder, "0000:01:00.0", "10de:2684", driver="nouveau")
    devpick.use_nvidia(machine(gpu("rtx4090"), faults={"cuInit": 803, "nvmlInit_v2": 18}))
    (card,) = cards(inside("list", "--json"))
    assert (card["state"], card["name"]) == ("broken", "NVIDIA GeForce RTX 4090")
    assert "803" in card["reason"]
    assert "falling back to the CPU" in inside("select").stderr


def test_f7_a_lost_card_is_the_one_that_the_kernel_still_shows(devpick, inside):
    for bus in (1, 2):
        trees.pci(devpick.folder, f"0000:0{bus}:00.0", "10de:2330", driver="nvidia")
    devpick.use_nvidia(machine(gpu("h100", lost=True), gpu("h100", 1)))
    found = [(card["pci"], card["state"]) for card in cards(inside("list", "--json"))]
    assert found == [("0000:01:00.0", "lost"), ("0000:02:00.0", "ok")]


def test_a_card_that_a_container_was_not_given(devpick, inside):
    trees.pci(
        devpick.folder, "0000:03:00.0", "1002:73bf", driver="amdgpu", drm__renderD199__dev="226:199"
    )
    (card,) = cards(inside("list", "--json"))
    assert card["state"] == "denied"
    assert "/dev/dri/renderD199 is missing" in card["reason"]


def test_f11_listing_wakes_no_sleeping_card_but_choosing_may(devpick, inside):
    trees.pci(
        devpick.folder,
        "0000:01:00.0",
        "10de:2684",
        driver="nvidia",
        power__runtime_status="suspended",
    )
    devpick.use_nvidia(machine(gpu("rtx4090")))
    assert cards(inside("list", "--json"))[0]["state"] == "asleep"
    assert devpick.calls() == []
    assert inside("select").stdout == "cuda:0\n"
    devpick.calls()
    (card,) = gpus(json.loads(inside("list", "--json").stdout))
    assert (card["state"], card["apis"][0]["spec"]) == ("asleep", "cuda:0")
    assert "free" not in card["memory"]
    assert devpick.calls() == []
