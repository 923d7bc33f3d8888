"""Runs the unchanged product in a mount namespace whose /sys, /dev and more are made up."""

import subprocess

import pytest
from harness import Devpick

# $0 is a tree. Its folders stand in for this machine's, but its usr/lib is laid over the real one.
# Capabilities are dropped, so that a file's mode holds.
ENTER = """set -e
new=$0.mounts
mkdir -p "$new" "$0/sys" "$0/dev"
mount -t tmpfs none "$new"
for entry in "$0"/* /*; do
    place=$new/${entry##*/}
    if [ "$entry" = "$0/usr" ] || [ "$entry" = "$0/proc" ] || [ -e "$place" ]; then continue
    elif [ -L "$entry" ]; then cp -P "$entry" "$place"
    elif [ -d "$entry" ]; then mkdir "$place"; mount --rbind "$entry" "$place"
    fi
done
for node in /dev/null /dev/urandom; do touch "$new$node"; mount --bind "$node" "$new$node"; done
[ ! -d "$0/usr/lib" ] || mount -t overlay -o "lowerdir=$0/usr/lib:/usr/lib" none "$new/usr/lib"
exec unshare --root="$new" setpriv --bounding-set=-all --inh-caps=-all "$@"
"""


class Inside(Devpick):
    """`root` is the tree to fill, with the builders of trees.py."""

    def __init__(self, folder):
        if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
            pytest.skip("this user cannot make a mount namespace")
        super().__init__(folder)
        self.root = folder / "root"

    def command(self, *arguments, program="devpick"):
        inner = super().command(*arguments, program=program)
        return ["unshare", "-rm", "sh", "-c", ENTER, str(self.root), *inner]

    def cards(self, *arguments, **options):
        devices = self.json("list", *arguments, **options)["devices"]
        return [device for device in devices if device["kind"] != "cpu"]
