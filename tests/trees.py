"""Builders of /sys and /proc trees for --root."""

GIB = 1 << 30


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")
    return root


def host(root, cores=8, siblings=1, ram=64, available=60):
    """Siblings are numbered as Linux does on servers: CPU n + cores shares core n."""
    cpus = "sys/devices/system/cpu"
    files = {
        f"{cpus}/online": f"0-{cores * siblings - 1}",
        "proc/meminfo": f"MemTotal: {ram << 20} kB\nMemFree: 1024 kB\n"
        f"MemAvailable: {int(available * 2**20)} kB",
    }
    for cpu in range(cores * siblings):
        shared = ",".join(str(cpu % cores + n * cores) for n in range(siblings))
        files[f"{cpus}/cpu{cpu}/topology/thread_siblings_list"] = shared
    return write(root, files)


def cgroup2(root, path, levels):
    """`levels` maps a cgroup's path to its files."""
    files = {
        "proc/self/cgroup": f"0::{path}",
        "proc/self/mountinfo": "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw",
    }
    for level, values in levels.items():
        files |= {f"sys/fs/cgroup{level}/{name}": value for name, value in values.items()}
    return write(root, files)


def pci(root, address, ids, driver=None, pci_class=0x030000, **more):
    folder = root / "sys/bus/pci/devices" / address
    vendor, product = ids.split(":")
    write(folder, {"class": hex(pci_class), "vendor": f"0x{vendor}", "device": f"0x{product}"})
    write(folder, {name.replace("__", "/"): value for name, value in more.items()})
    if driver:
        (folder / "driver").symlink_to(f"../../../bus/pci/drivers/{driver}")
    return root
