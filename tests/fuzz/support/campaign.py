"""Builds and runs fuzz targets: campaign.py BUILD SECONDS [NAME...]"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TARGETS = Path(__file__).resolve().parent.parent
LIMITS = ["-timeout=10", "-malloc_limit_mb=1024", "-rss_limit_mb=4096"]


def run_once(command, log):
    """Whether it found nothing, and the processor time that it took."""
    # Targets write many small files, so they get a folder in memory.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch, log.open("a") as output:
        variables = {"TMPDIR": scratch, "HOME": scratch, "UBSAN_OPTIONS": "print_stacktrace=1"}
        env = {"PATH": os.environ["PATH"], **variables}
        fuzzer = subprocess.Popen(command, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(fuzzer.pid, 0)
    return status == 0, usage.ru_utime + usage.ru_stime


def fuzz(build, name, seconds):
    """Counts processor time, so that a busy machine does not shorten the search."""
    folder = build / "campaigns" / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    log = folder / "log"
    log.write_text("")
    command = [build / "tests/fuzz" / f"fuzz_{name}", folder / "corpus", TARGETS / "seeds" / name]
    command += [*LIMITS, f"-artifact_prefix={folder}/"]
    command += [f"-dict={words}" for words in TARGETS.glob(f"{name}.dict")]
    clean, spent = True, 0
    while clean and spent < seconds:
        clean, took = run_once([*command, f"-max_total_time={int(seconds - spent) + 1}"], log)
        spent += took
    text = log.read_text(errors="replace")
    ends = re.findall(r"^#(\d+)\s+DONE\s+cov: (\d+)", text, re.MULTILINE)
    if clean:
        inputs = sum(int(count) for count, _ in ends)
        print(f"{name}: {inputs:,} inputs in {spent:.0f} s reached {ends[-1][1]} edges", flush=True)
    else:
        print(f"{name}: a finding after {spent:.0f} s; see {log}", flush=True)
    return clean


def main(build, seconds, *names):
    names = names or sorted(source.stem for source in TARGETS.glob("*.c"))
    cores = len(os.sched_getaffinity(0))
    programs = [f"fuzz_{name}" for name in names]
    subprocess.run(["cmake", "--build", build, "-j", str(cores), "--target", *programs], check=True)
    with ThreadPoolExecutor(cores) as pool:
        return all([*pool.map(lambda name: fuzz(Path(build), name, int(seconds)), names)])


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
