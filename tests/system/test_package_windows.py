"""The zip, unpacked far from the checkout and run under Wine."""

import json
import os
import shutil
import subprocess

import pytest
from packages import built, make, readme_examples, sh

WINE, SERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver"


@pytest.fixture
def wine(tmp_path):
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "WINEPREFIX": str(tmp_path / "wine"),
        "WINEDEBUG": "-all",
        # Without these it boots sooner, and reaches none of this machine's drivers.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,opencl,vulkan-1,dxgi=",
    }

    def run(*command):
        # Wine's own processes outlive the command, and would hold a pipe open.
        with open(tmp_path / "output", "w+") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.DEVNULL}
            subprocess.run([WINE, *command], env=env, check=True, timeout=300, **streams)
        return (tmp_path / "output").read_text()

    yield run
    subprocess.run([SERVER, "--kill"], env=env, check=False)


def test_the_zip_runs_the_tool_and_the_examples(wine, tmp_path):
    make("package-windows")
    shutil.unpack_archive(built("devpick-*-windows-*.zip"), tmp_path / "zip")
    (prefix,) = (tmp_path / "zip").iterdir()
    assert "winpthreads" in (prefix / "share/doc/devpick/copyright.mingw-w64").read_text()
    assert json.loads(wine(prefix / "bin/devpick.exe", "select", "--json"))["spec"] == "cpu"
    env = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    for static in ([], ["--static"]):
        flags = sh("pkg-config", "--cflags", "--libs", *static, "devpick", env=env).split()
        for example in readme_examples("c"):
            (tmp_path / "example.c").write_text(example)
            program = prefix / "bin/example.exe"
            sh("x86_64-w64-mingw32-gcc", *static, tmp_path / "example.c", *flags, "-o", program)
            assert (b"libdevpick.dll" in program.read_bytes()) != bool(static)
            assert wine(program).startswith("cpu")
