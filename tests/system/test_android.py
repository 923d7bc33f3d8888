"""This machine made up as a phone."""

import shutil

import pytest
import trees
from harness import double, library_with_missing_dependency
from portable import device, platform

ADRENO = {"sys/class/kgsl/kgsl-3d0/gpu_model": "Adreno740v2"}
MALI = {"sys/class/misc/mali0/device/gpuinfo": "Mali-G78 20 cores r1p1 0x9202"}


def phone(inside, files, library):
    trees.write(inside.root, {"system/build.prop": "ro.soc.model=SM8550", **files})
    (inside.root / library).parent.mkdir(parents=True, exist_ok=True)
    return inside.root / library


def on_chip(name, vendor_id, **more):
    return device(name, "mesa", "integrated", gib=4, **more) | {"vendor": vendor_id}


@pytest.mark.parametrize(
    ("files", "library", "name", "vendor_id"),
    [
        (ADRENO, "vendor/lib64/libOpenCL.so", "Adreno 740", 0x5143),
        (MALI, "vendor/lib64/egl/libGLES_mali.so", "Mali-G78", 0x13B5),
    ],
)
def test_f14_the_vendors_library_is_tried_after_an_empty_loader(
    inside, files, library, name, vendor_id
):
    shutil.copy(double("opencl/libOpenCL.so.1"), phone(inside, files, library))
    inside.use_opencl(platform("Vendor", on_chip("its own name", 0x92020010)))
    inside.use_vulkan(on_chip("another name", vendor_id, uuid="1" * 32))
    (inside.folder / "libraries/libOpenCL.so.1").unlink()
    snapshot = inside.json("list")
    assert (snapshot["host"]["os"], snapshot["host"]["soc"]) == ("android", "SM8550")
    gpu, _ = snapshot["devices"]
    assert (gpu["name"], gpu["state"], gpu["kind"]) == (name, "ok", "integrated")
    assert [route["spec"] for route in gpu["apis"]] == ["opencl:0:0", "vulkan:0"]
    assert inside.cards("--api", "opencl")[0]["id"] == gpu["id"]


def test_f14_a_library_that_will_not_load_gives_the_linkers_message(inside):
    library_with_missing_dependency(phone(inside, MALI, "vendor/lib64/egl/libGLES_mali.so"))
    (gpu,) = inside.cards()
    assert (gpu["name"], gpu["state"]) == ("Mali-G78", "broken")
    assert "libGLES_mali.so: libgone.so" in gpu["reason"]
