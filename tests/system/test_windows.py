"""The build for Windows, under Wine, with the driver doubles as DLLs in its system folder."""

import contextlib
import json
import os
import pty
import shutil
import subprocess
import tarfile
import termios

import nvidia
import portable
import pytest
from harness import GIB, MIB, Devpick, by_spec, gpus
from ports import (
    DOUBLES,
    UNIT_TESTS,
    WITH_TESTS,
    cross_build,
    need,
    run_cli_tests,
    succeed,
    write_launcher,
)

WINE, SERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver"
# The harness's folder and name for each double, and its name on Windows.
LIBRARIES = [
    ("cuda", "libcuda.so.1", "nvcuda.dll"),
    ("nvml", "libnvidia-ml.so.1", "nvml.dll"),
    ("opencl", "libOpenCL.so.1", "opencl.dll"),
    ("vulkan", "libvulkan.so.1", "vulkan-1.dll"),
    ("dxgi", "libdxgi.so.1", "dxgi.dll"),
    ("dxgi", "libpdh.so.1", "pdh.dll"),
]
# test_cuda uses dlopen.
UNITS = ["children", "guard", *(name for name in UNIT_TESTS if name != "test_cuda")]
# With the tests that are left out: colour codes, names that no file has here, and Python.
CLI_TESTS = {
    "test_merge": [],
    "test_fit_command": [
        "a_terminal_gets_bars",
        "a_command_keeps_the_spaces",
        "no_command_is_printed",
    ],
    "test_snapshot_files": ["null_is_missing_in_python"],
}


@pytest.fixture(scope="module")
def built():
    need("x86_64-w64-mingw32-gcc", WINE)
    targets = ["devpick", "devpick_shared", "job", "double_dxgi", "double_pdh", *DOUBLES, *UNITS]
    return cross_build("windows", "windows-mingw", [WITH_TESTS], targets)


def install(built, folder, variables):
    """Each launch points the system folder's DLLs at the doubles that its test chose."""
    for double, name, dll in LIBRARIES:
        (folder / "doubles" / double).mkdir(parents=True, exist_ok=True)
        shutil.copy(
            built / "tests" / f"{name.split('.')[0]}.dll", folder / "doubles" / double / name
        )
        link = folder / "prefix/drive_c/windows/system32" / dll
        link.unlink(missing_ok=True)
        link.symlink_to(folder / "chosen" / name)
    before = (
        f'[ "$LD_LIBRARY_PATH" -ef {folder}/chosen ] || ln -sfn "$LD_LIBRARY_PATH" {folder}/chosen'
    )
    before += '\nexport WINEVK_DOUBLE="$VK_DOUBLE"'  # Wine passes VK_ variables on only so
    wine = ["env", *(f"{name}={value}" for name, value in variables.items()), WINE]
    write_launcher(folder / "devpick", [*wine, built / "devpick.exe"], before)
    for name in UNITS:
        write_launcher(folder / name, [*wine, built / "tests" / f"{name}.exe"])


@pytest.fixture(scope="module")
def launchers(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wine")
    (folder / "prefix").mkdir()
    variables = {
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;"
        "opencl,vulkan-1,dxgi,pdh=n",
        "LC_ALL": "C.UTF-8",
    }
    # Wine's own processes outlive the command that starts them, so they must hold no pipe.
    quietly = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    quietly["env"] = {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}
    try:
        subprocess.run([SERVER, "--persistent=120"], check=True, **quietly)
        subprocess.run([WINE, "wineboot", "--init"], check=True, timeout=300, **quietly)
        install(built, folder, variables)
        yield folder
    finally:
        subprocess.run([SERVER, "--kill"], check=False, **quietly)
        shutil.rmtree(folder / "prefix", ignore_errors=True)


class Windows(Devpick):
    def __init__(self, folder, launchers):
        super().__init__(folder)
        self.launchers = launchers

    def command(self, *arguments, program="devpick"):
        return [str(self.launchers / program), *map(str, arguments)]

    def doubles(self, folder):
        return self.launchers / "doubles" / folder

    def use_dxgi(self, *adapters, **description):
        self._use_double("DXGI_DOUBLE", {"adapters": adapters, **description}, "dxgi")


@pytest.fixture
def windows(tmp_path, launchers):
    return Windows(tmp_path, launchers)


@pytest.fixture
def job(built):
    return built / "tests/job.exe"


def adapter(name, vendor, number, dedicated, **more):
    facts = {"name": name, "vendor": portable.VENDORS[vendor], "luid": luid(number)}
    return facts | {"dedicated": dedicated, "shared": 16 * GIB, **more}


def luid(number):
    return list(number.to_bytes(8, "little"))


@pytest.mark.parametrize("name", UNITS)
def test_unit(launchers, name):
    succeed(launchers / name, cwd=launchers)


@pytest.mark.parametrize("name", CLI_TESTS)
def test_cli(launchers, name):
    run_cli_tests(launchers, name, CLI_TESTS[name])


def test_host_agrees_with_linux(windows, devpick):
    snapshot, native = windows.json("list"), devpick.json("list")["host"]
    host = snapshot["host"]
    assert (host["os"], host["arch"]) == ("windows", "x86_64")
    for key in ("logical", "cores", "usable_cpus", "worker_cpus"):
        assert host["cpu"][key] == native["cpu"][key]
    assert set(host["cpu"]["features"]) >= set(native["cpu"]["features"])
    assert host["memory"]["total"] == pytest.approx(native["memory"]["total"], rel=0.01)
    assert 0 < host["memory"]["available"] <= host["memory"]["total"]
    assert [device["id"] for device in snapshot["devices"]] == ["cpu"]
    assert snapshot["backends"]["cuda"]["detail"] == "nvcuda.dll is not installed"


def test_the_cpu_is_measured_and_the_figures_kept(windows):
    windows.run("measure", "cpu")
    assert by_spec(windows.json("list"), "cpu")["apis"][0]["measured"]["fp32_gflops"] > 0


def test_totals_pass_4_gib_and_shared_memory_stays_apart(windows):
    windows.use_dxgi(
        adapter("Radeon™ AI PRO R9700", "amd", 1, 32 * GIB),
        adapter("Iris Xe", "intel", 2, 128 * MIB, budget=7 * GIB),
        adapter("Microsoft Basic Render Driver", "intel", 3, 0, flags=2),
    )
    windows.use_vulkan(portable.device("Xe", "intel", "integrated", gib=15, luid=luid(2)))
    devices = {device["vendor"]: device for device in gpus(windows.json("list"))}
    card, chip = devices["amd"], devices["intel"]
    assert (card["name"], card["kind"], card["state"]) == (
        "Radeon™ AI PRO R9700",
        "discrete",
        "broken",
    )
    assert card["memory"] == {
        "total": 32 * GIB,
        "dedicated": 32 * GIB,
        "shared": 16 * GIB,
        "unified": False,
    }
    assert (chip["apis"][0]["spec"], chip["memory"]["dedicated"]) == ("vulkan:0", 128 * MIB)
    assert (chip["memory"]["total"], chip["memory"]["unified"]) == (15 * GIB, True)
    assert len(gpus(windows.json("list"))) == 2


def test_an_adapter_that_fails_is_not_absent(windows):
    windows.use_dxgi(adapter("Radeon", "amd", 1, 8 * GIB, removed=1))
    backend = windows.json("list")["backends"]["dxgi"]
    assert (backend["status"], backend["detail"][-10:]) == ("failed", "0x887A0005")


def test_free_memory_is_the_lowest_figure(windows):
    card = portable.device("RX 7900 XTX", "amd", gib=24, luid=luid(0x1_0000C4F2), free=24410 * MIB)
    windows.use_vulkan(card)
    seen = adapter("RX 7900 XTX", "amd", 0x1_0000C4F2, 24 * GIB, budget=23 * GIB)
    windows.use_dxgi(seen, usage={"luid_0x00000001_0x0000C4F2_phys_0": 24 * GIB - 6313 * MIB})
    assert by_spec(windows.json("list"), "vulkan:0")["memory"]["free"] == 6313 * MIB
    windows.use_dxgi(seen)
    assert by_spec(windows.json("list"), "vulkan:0")["memory"]["free"] == 23 * GIB


def test_drivers_are_not_taken_from_other_folders(windows, built, tmp_path):
    planted = tmp_path / "planted"
    planted.mkdir()
    shutil.copy(built / "tests/libcuda.dll", planted / "nvcuda.dll")
    snapshot = windows.json("list", cwd=planted, env={"WINEPATH": f"Z:{planted}"})
    assert snapshot["backends"]["cuda"]["status"] == "absent"


def test_a_driver_that_crashes_or_hangs_costs_only_itself(windows):
    windows.use_nvidia(nvidia.machine(nvidia.gpu("t4")))
    windows.use_opencl(fault="crash")
    windows.use_vulkan(fault="hang")
    backends = windows.json("list", env={"DEVPICK_TIMEOUT": "5"})["backends"]
    assert "crashed (exception 0xC000001D)" in backends["opencl"]["detail"]
    assert (backends["vulkan"]["status"], backends["cuda"]["status"]) == ("timeout", "ok")


def test_paths_may_be_long_and_in_any_script(windows, tmp_path):
    folder = tmp_path.joinpath("Größe 日本語 🙂", *["long" * 20] * 4)
    windows.env["DEVPICK_CACHE_DIR"] = "Z:" + str(folder).replace("/", "\\")
    windows.use_nvidia(nvidia.machine(nvidia.gpu("t4")))
    saved = windows.json("list")
    assert "cuInit" in windows.calls()
    windows.json("list")
    assert "cuInit" not in windows.calls()
    (folder / "机器.json").write_text(json.dumps(saved))
    assert windows.out("select", "--machine", folder / "机器.json") == "cuda:0"


def test_a_bundle_holds_the_snapshot_and_replaces_an_earlier_one(windows):
    path = windows.folder / "report.tar"
    for _ in range(2):
        windows.run("doctor", "--bundle", f"Z:{path}")
    with tarfile.open(path) as bundle:
        assert bundle.getnames() == ["devpick-bundle", "devpick-bundle/snapshot.json"]


def test_an_export_replaces_its_file(windows):
    path = windows.folder / "devpick.prom"
    path.write_text("old")
    windows.run("list", "--format", "prometheus", "--output", path)
    assert path.read_bytes().startswith(b"# HELP")
    assert b"\r" not in path.read_bytes()


def test_run_passes_arguments_masks_and_status(windows, job):
    card = nvidia.gpu("t4")
    windows.use_nvidia(nvidia.machine(card))
    words = ["two words", "", 'a"b', "C:\\dir x\\", '\\\\"', "é日🙂", "%PATH%"]
    result = windows.run("run", "--", job, *words, "$CUDA_VISIBLE_DEVICES", status=8, input="")
    assert result.stdout.split("\n")[:-1] == [*words, card["uuid"]]
    hidden = windows.run("run", "cpu", "--", job, "$CUDA_VISIBLE_DEVICES", status=1, input="")
    assert hidden.stdout.strip() in ("", "-1")
    assert "cannot run 'nonesuch'" in windows.error(127, "run", "--", "nonesuch")
    (windows.folder / "a.bat").write_text("")
    assert "cmd /c" in windows.error(126, "run", "--", windows.folder / "a.bat")


def hold(windows, job, *options):
    pipes = {"stdin": subprocess.PIPE}
    return windows.start("run", *options, "--", job, "$CUDA_VISIBLE_DEVICES", **pipes)


def test_leases_exclude_and_queue(windows, job):
    windows.use_nvidia(nvidia.machine(nvidia.gpu("t4"), nvidia.gpu("t4", 1)))
    with hold(windows, job) as first, hold(windows, job) as second:
        cards = [first.stdout.readline(), second.stdout.readline()]
        assert len(set(cards)) == 2
        leases = [device["leases"][0] for device in gpus(windows.json("list"))]
        assert [lease["program"] for lease in leases] == ["job.exe"] * 2
        assert "not waiting" in windows.error(125, "run", "--no-wait", "--", job)
        with hold(windows, job) as third:
            assert "waiting for" in third.stderr.readline()
            assert len(windows.json("list")["queue"]) == 1
            first.stdin.close()
            assert third.stdout.readline() == cards[0]


def test_reservations_share_a_card(windows, job):
    windows.use_nvidia(nvidia.machine(nvidia.gpu("t4")))
    with (
        hold(windows, job, "--reserve", "6G") as first,
        hold(windows, job, "--reserve", "6G") as second,
    ):
        assert first.stdout.readline() == second.stdout.readline() != ""
        windows.error(125, "run", "--no-wait", "--reserve", "6G", "--", job)
        windows.error(125, "run", "--no-wait", "--", job)


def test_a_killed_run_takes_its_command_along_and_frees_the_card(windows, job):
    windows.use_nvidia(nvidia.machine(nvidia.gpu("t4")))
    with hold(windows, job) as holder:
        assert holder.stdout.readline()
        holder.kill()
        assert holder.stdout.read() == ""
        windows.run("run", "--timeout", "20s", "--", job, input="")


def test_the_dll_exports_only_the_interface_and_needs_only_windows(built):
    lines = succeed("x86_64-w64-mingw32-objdump", "-p", built / "libdevpick.dll")
    exports = lines.split("[Ordinal/Name Pointer] Table")[1].split("\n\n")[0].strip().splitlines()
    assert {line.split()[-1].split("_")[0] for line in exports} == {"devpick"}
    assert "DLL Name: lib" not in lines


def test_a_console_gets_whole_characters(windows):
    windows.use_dxgi(adapter("Radeon™ é", "amd", 1, 8 * GIB))
    screen, console = pty.openpty()
    termios.tcsetwinsize(console, (50, 120))
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], console)
    shown = b""
    with windows.start("list", env={"NO_COLOR": "1"}, **streams):
        os.close(console)
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    assert "Radeon™ é" in shown.decode()
