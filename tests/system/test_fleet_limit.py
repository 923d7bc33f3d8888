"""An endless fleet is refused before a small machine's memory runs out."""

import json
import subprocess

from fleets import host
from limits import refusal


def test_endless_snapshots(devpick):
    with subprocess.Popen(
        ["yes", json.dumps(host("a", note="x" * 60_000))], stdout=subprocess.PIPE
    ) as source:
        message = refusal(devpick, 1, "list", "--machine=-", stdin=source.stdout)
    assert "over the limit of 768 MiB for all snapshots" in message
