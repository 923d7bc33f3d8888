"""Made-up Intel GPUs, whose kernel queries a preloaded double answers."""

import json

import pytest
import trees
from harness import GIB, double
from portable import device


def arc(inside, driver, total=16 * GIB, used=0, **more):
    trees.pci(inside.root, "0000:03:00.0", "8086:56a0", driver, drm__renderD129__dev="")
    node = {"driver": driver, "total": total, "used": used, **more}
    trees.write(inside.root, {"dev/dri/renderD129": json.dumps(node)})
    inside.env["LD_PRELOAD"] = str(double("intel/libintel.so"))


@pytest.mark.parametrize("driver", ["i915", "xe"])
def test_a_card_has_its_memory_and_what_is_free_now(inside, driver):
    arc(inside, driver, used=GIB)
    inside.use_vulkan(device("Intel Arc A770", "intel", bus=3))
    (card,) = inside.cards()
    assert (card["kind"], card["state"], card["name"]) == ("discrete", "ok", "Intel Arc A770")
    assert card["memory"] == {"unified": False, "total": 16 * GIB, "free": 15 * GIB}
    node = {"driver": driver, "total": 16 * GIB, "used": 4 * GIB}
    trees.write(inside.root, {"dev/dri/renderD129": json.dumps(node)})
    assert inside.cards()[0]["memory"]["free"] == 12 * GIB


@pytest.mark.parametrize("driver", ["i915", "xe"])
def test_free_memory_is_unknown_where_the_kernel_will_not_say(inside, driver):
    arc(inside, driver)
    assert inside.cards()[0]["memory"] == {"unified": False, "total": 16 * GIB}


@pytest.mark.parametrize("driver", ["i915", "xe"])
def test_a_gpu_without_memory_is_integrated_wherever_it_sits(inside, driver):
    arc(inside, driver, total=0)
    (card,) = inside.cards()
    assert (card["kind"], card["memory"]) == ("integrated", {"unified": True})


def test_a_query_that_hangs_costs_only_its_figures(inside):
    arc(inside, "xe", hang=True)
    inside.use_vulkan(device("Intel Arc A770", "intel", bus=3))
    snapshot = inside.json("list", env={"DEVPICK_TIMEOUT": "0.5"})
    assert snapshot["backends"]["intel"]["status"] == "timeout"
    assert snapshot["devices"][0]["apis"][0]["spec"] == "vulkan:0"


def test_f11_a_sleeping_card_is_not_queried(inside):
    arc(inside, "i915", hang=True)
    trees.write(inside.root, {"sys/bus/pci/devices/0000:03:00.0/power/runtime_status": "suspended"})
    snapshot = inside.json("list")
    assert snapshot["backends"]["intel"]["status"] == "skipped"
    assert snapshot["devices"][0]["state"] == "asleep"


def test_the_processors_own_gpu_needs_no_query(inside):
    trees.pci(inside.root, "0000:00:02.0", "8086:a7a0", "i915")
    snapshot = inside.json("list")
    assert "intel" not in snapshot["backends"]
    assert snapshot["devices"][0]["kind"] == "integrated"
