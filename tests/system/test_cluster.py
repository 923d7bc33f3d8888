"""Exports and fleets, judged and collected by the real Slurm, Prometheus, ClusterShell and pdsh."""

import re
import shlex
import shutil
import subprocess

import nvidia
import pytest
from cluster import SERVERS, isolated, server
from fleets import faults, fleet, gpu, host, lines, listed, names, save

HOSTILE = 'a "b" \\ {c}=d,e #f \n é'


def use_cards(devpick):
    """Three linked cards, whose minor numbers are not in PCI order."""
    cards = [
        nvidia.gpu("h100", index, minor=minor, nvlinks=nvidia.nvlinks(count=18))
        for index, minor in enumerate([2, 0, 1])
    ]
    devpick.use_nvidia(nvidia.machine(*cards))


def configure_slurm(devpick, node):
    (plugins,) = SERVERS.glob("usr/lib/*/slurm-wlm")
    home = devpick.folder
    save(devpick, "", "plugstack.conf")
    save(
        devpick,
        f"""
        ClusterName=test
        SlurmctldHost=node1(127.0.0.1)
        SlurmUser=root
        AuthInfo=socket=/run/munge.socket
        PluginDir={plugins}
        StateSaveLocation={home}/slurm-state
        SlurmdSpoolDir={home}/slurm-spool
        SlurmctldLogFile={home}/slurmctld.log
        SlurmdLogFile={home}/slurmd.log
        SlurmctldPidFile=/run/slurmctld.pid
        SlurmdPidFile=/run/slurmd.pid
        SlurmdParameters=config_overrides
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_Core
        MpiDefault=none
        MailProg=/bin/true
        GresTypes=gpu
        NodeName=node1 NodeAddr=127.0.0.1 {node}
        PartitionName=all Nodes=node1 Default=YES
        """,
        "slurm.conf",
    )


def slurmd_says(devpick, source, node):
    """slurmd -G exits with 0 whatever it finds, so its words are all there is to go by."""
    slurmd = server("slurmd")
    devpick.run("list", "--format", "gres", "-o", devpick.folder / "gres.conf", *source)
    configure_slurm(devpick, node)
    return isolated(devpick, f"{slurmd} -G")


def test_slurmd_takes_the_gres_of_a_fleet(devpick):
    cards = [gpu(n, numa_node=n // 2, name=HOSTILE if n == 2 else "H100") for n in range(3)]
    mine = host("node1.example.org", *cards)
    mine["host"]["cpu"] = {"cores": 8, "packages": 2, "numa_nodes": 2}
    source = fleet(devpick, mine, host("node2", gpu(7)))
    (wanted,) = re.findall(
        r"slurm.conf: NodeName=node1 (\S+)", devpick.out("list", "--format", "gres", *source)
    )
    shape = "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2"
    said = slurmd_says(devpick, source, f"{shape} {wanted}")
    assert not re.search("error|fatal|warning|ignoring", said, re.IGNORECASE), said
    assert re.findall(r"Type=(\S+) Count=1 .*File=(\S+) Cores=(\S+) .*Links=(\S+)", said) == [
        ("h100", "/dev/nvidia0", "0-3", "-1,0,0"),
        ("h100", "/dev/nvidia1", "0-3", "0,-1,0"),
        ("a_b_c_d_e_f", "/dev/nvidia2", "4-7", "0,0,-1"),
    ]
    # The check above can fail: this is what a mismatch looks like.
    shutil.rmtree(devpick.folder / "dev")
    assert re.search(
        "error|warning", slurmd_says(devpick, source, f"{shape} Gres=gpu:h100:1"), re.I
    )


def test_a_one_node_slurm_runs_on_the_gres_and_collects_a_fleet(devpick):
    slurmd, slurmctld, slurmstepd = map(server, ["slurmd", "slurmctld", "slurmstepd"])
    use_cards(devpick)
    configure_slurm(devpick, "CPUs=4 Gres=gpu:nvidia_h100_80gb_hbm3:3")
    said = isolated(
        devpick,
        f"""
        devpick list --format gres -o gres.conf
        devpick list --json >good.json
        mungekey --create --keyfile=/run/munge.key
        munged --force --key-file=/run/munge.key --socket=/run/munge.socket \
            --pid-file=/run/munge.pid --log-file=/run/munge.log --seed-file=/run/munge.seed
        mkdir slurm-spool slurm-state
        {slurmctld}
        {slurmd} -d {slurmstepd}
        is_idle() {{ [ "$(sinfo -h -o %T)" = idle ]; }}
        patiently is_idle
        srun --gres=gpu:1 devpick select --print name
        srun --gres=gpu:3 -n 3 -l devpick list --json >labelled 2>&1
        mkdir each
        srun --gres=gpu:3 -o each/%N.json devpick list --json
        srun -l devpick list --json --no-such-option >failed 2>&1 || true
        """,
    )
    assert "NVIDIA H100 80GB HBM3" in said.splitlines()
    home = devpick.folder
    assert (home / "labelled").read_text().count("\n") > 3  # srun broke each snapshot into pieces
    for collected in (home / "labelled", home / "each"):
        (snapshot,) = listed(devpick, collected)
        assert snapshot["devices"][:3] == listed(devpick, home / "good.json")[0]["devices"][:3]
        assert devpick.out("select", "--machine", collected) == "node1 cuda:0"
        assert faults(devpick, "--machine", collected, "--expect", home / "good.json") == []
    assert faults(devpick, "--machine", home / "failed") == [("node1", "no_answer")]


@pytest.fixture
def collect(devpick):
    """Runs a launcher against an sshd on loopback, where gpu1 and gpu2 answer, gpu3 lacks devpick
    and gpu4 refuses the connection."""
    if not all(map(shutil.which, ["clush", "pdsh", "/usr/sbin/sshd"])):
        pytest.skip("ClusterShell, pdsh and sshd are not installed")
    use_cards(devpick)
    home = devpick.folder
    variables = shlex.join(f"{name}={value}" for name, value in devpick.env.items())
    listing = f"env {variables} {shlex.join(devpick.command('list', '--json'))}"
    save(devpick, f"case $SSH_CONNECTION in *.0.3\\ 22) no-devpick;; *) {listing};; esac", "list")
    addresses = "".join(f"Host gpu{n}\nHostName 127.0.0.{n}\n" for n in range(1, 5))
    options = f"IdentityFile {home}/key\nUserKnownHostsFile /dev/null\nStrictHostKeyChecking no\n"
    save(devpick, options + addresses, "ssh_config")
    save(
        devpick,
        "".join(f"ListenAddress 127.0.0.{n}\n" for n in range(1, 4))
        + f"HostKey {home}/key\nAuthorizedKeysFile {home}/key.pub\nStrictModes no\nUsePAM yes\n",
        "sshd_config",
    )
    start = """
        ssh-keygen -q -t ed25519 -N '' -f key
        mkdir /run/sshd
        /usr/sbin/sshd -f "$HOME/sshd_config"
        patiently ssh -F ssh_config gpu1 true
    """
    return lambda launch: isolated(devpick, f'{start}{launch} "sh $HOME/list" >got 2>&1 || true')


@pytest.mark.parametrize(
    "launch",
    [
        "clush -o '-F ssh_config' -w 'gpu[1-4]'",
        "clush -o '-F ssh_config' -w 'gpu[1-4]' -bL",
        "PDSH_SSH_ARGS_APPEND='-F ssh_config' pdsh -R ssh -w 'gpu[1-4]'",
    ],
    ids=["clush", "clush gathering", "pdsh"],
)
def test_a_fleet_over_ssh(devpick, collect, launch):
    collect(launch)
    source = "--machine", devpick.folder / "got"
    assert names(listed(devpick, source[1])) == ["gpu1", "gpu2"]
    assert devpick.out("select", *source) == "gpu1 cuda:0"
    hosts = "--hosts", save(devpick, "gpu[1-5]\n", "hosts")
    assert faults(devpick, *source, *hosts) == [(f"gpu{n}", "no_answer") for n in (3, 4, 5)]
    said = " ".join(devpick.out("doctor", *source, status=3).split())
    assert "no-devpick: not found" in said
    assert "Connection refused" in said


def rich_host(name):
    card = gpu(0, name=HOSTILE, utilization=7, temperature_c=35, power_w=71.15, power_limit_w=700)
    card["pcie"]["generation"] = 5
    card["ecc"] = {"uncorrected": 0}
    card["apis"][0]["measured"] = dict.fromkeys(
        ["fp64_gflops", "fp32_gflops", "matrix_gflops", "memory_gb_s", "h2d_gb_s", "d2h_gb_s"], 52.5
    )
    backends = {
        "cuda": {"status": "ok"},
        "vulkan": {"status": "timeout"},
        HOSTILE: {"status": "ok"},
    }
    return host(name, card, gpu(1, id=HOSTILE, state="lost"), backends=backends)


@pytest.mark.parametrize("hosts", [["a"], ["a", "b"]])
def test_promtool_and_node_exporter_take_the_metrics(devpick, hosts):
    promtool, exporter = server("promtool"), server("prometheus-node-exporter")
    (devpick.folder / "textfiles").mkdir(mode=0o755)
    path = devpick.folder / "textfiles" / "devpick.prom"
    source = "--machine", save(devpick, lines(*map(rich_host, hosts)))
    devpick.run("list", "--format", "prometheus", "-o", path, *source, umask=0o077)
    checked = subprocess.run(
        [promtool, "check", "metrics"], input=path.read_bytes(), capture_output=True, check=False
    )
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")
    scraped = isolated(
        devpick,
        f"""
        cp -a textfiles {exporter} /run
        setpriv --reuid=65534 --regid=65534 --clear-groups /run/{exporter.name} \
            --web.listen-address=127.0.0.1:9100 --collector.disable-defaults --collector.textfile \
            --collector.textfile.directory=/run/textfiles 2>/dev/null &
        scrape() {{
            bash -c 'exec 3<>/dev/tcp/127.0.0.1/9100 &&
                printf "GET /metrics HTTP/1.0\\n\\n" >&3 && cat <&3'
        }}
        patiently scrape 2>/dev/null
        """,
    )
    assert "node_textfile_scrape_error 0" in scraped
    assert scraped.count("\ndevpick_") == path.read_text().count("\ndevpick_")
    assert 'name="a \\"b\\" \\\\ {c}=d,e #f   é"' in scraped
