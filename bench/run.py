"""Runs the benchmarks named on the command line, or all, each beside its peers.

A benchmark is a module here with `def run(bench: Bench) -> Iterator[Result]`.
"""

import importlib
import sys
import tempfile
from pathlib import Path

from common import Bench


def main() -> None:
    modules = sorted(path.stem for path in Path(__file__).parent.glob("*.py"))
    names = sys.argv[1:] or [name for name in modules if name not in ("common", "run")]
    print("| What | devpick | Peer | Target | Met |\n|---|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            for result in importlib.import_module(name).run(Bench(Path(folder))):
                met = {True: "yes", False: "NO", None: ""}[result.met]
                cells = [result.what, result.ours, result.peer, result.target, met]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
