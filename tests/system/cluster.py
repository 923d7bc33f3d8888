"""A network, host name, /dev and process tree of their own, in which servers can meet no one."""

import subprocess

import pytest
from harness import BUILD

SERVERS = BUILD / "servers"

PRELUDE = """
set -eu
cd "$HOME"
ip link set lo up
ip address add 127.0.1.1/32 dev lo # without a second address, Slurm can resolve none
echo node1 >/proc/sys/kernel/hostname
echo '127.0.0.1 localhost node1' >etc-hosts
mount --bind etc-hosts /etc/hosts
mount -t tmpfs none /run
mkdir dev
mount -t tmpfs none dev
for name in null zero urandom random; do touch dev/$name; mount --bind /dev/$name dev/$name; done
for minor in 0 1 2; do touch dev/nvidia$minor; mount --bind /dev/null dev/nvidia$minor; done
ln -s /proc/self/fd dev/fd
mount --rbind dev /dev
patiently() { for _ in $(seq 200); do "$@" && return; sleep 0.1; done; return 1; }
"""


def server(name):
    """A program that scripts/unpack-packages has unpacked."""
    found = list(SERVERS.glob(f"usr/*bin/{name}"))
    if not found:
        pytest.skip(f"{name} is not unpacked: run make test-system")
    return found[0]


def isolated(devpick, script):
    """Runs a script as root, and gives what it printed. All that it started ends with it."""
    unshare = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("only root can make the namespaces for these servers")
    libraries = [*SERVERS.glob("usr/lib/*-linux-*"), *SERVERS.glob("usr/lib/*/slurm-wlm")]
    env = devpick.env | {
        "PATH": f"{BUILD}:{SERVERS}/usr/bin:{SERVERS}/usr/sbin:/usr/bin:/bin:/usr/sbin:/sbin",
        "LD_LIBRARY_PATH": ":".join([devpick.env["LD_LIBRARY_PATH"], *map(str, libraries)]),
        "SLURM_CONF": str(devpick.folder / "slurm.conf"),
    }
    result = subprocess.run(
        [*unshare, "sh", "-c", PRELUDE + script],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=40,
        check=False,
    )
    logs = "".join(log.read_text()[-2000:] for log in devpick.folder.glob("slurm*.log"))
    assert result.returncode == 0, result.stdout + logs
    return result.stdout
