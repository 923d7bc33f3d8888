"""Keyword arguments that several functions share, as the C structs take them."""

from __future__ import annotations

from ._library import as_flag, as_seconds, as_size, as_text, as_whole
from ._structs import devpick_select_options, devpick_snapshot_options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike
    from typing import Any, TypedDict

    from ._snapshot import Snapshot

    class Probing(TypedDict, total=False):
        api: str | None
        gfx_targets: str | None
        fresh: bool
        headroom: int | str | None
        probe_timeout: float | str | None

    class Reaching(Probing, total=False):
        ssh: str | None
        adb: str | bool | None
        sudo: bool

    class Source(Reaching, total=False):
        machine: Snapshot | str | PathLike[str] | None
        root: str | PathLike[str] | None

    class Choosing(TypedDict, total=False):
        by: str | None
        workload: str | None
        min_free: int | str | None
        min_capability: float | str | None

    class ChoosingHere(Choosing, Probing, total=False):
        pass

    class ChoosingAnywhere(Choosing, Source, total=False):
        pass


PROBING = ("api", "gfx_targets", "fresh", "headroom", "probe_timeout")
REACHING = (*PROBING, "ssh", "adb", "sudo")
SOURCE = (*REACHING, "machine", "root")
CHOOSING = ("by", "workload", "min_free", "min_capability")


def accept(function: str, given: Mapping[str, object], *names: str) -> None:
    for name in given:
        if name not in names:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def source_options(given: Mapping[str, Any], wake: bool = True) -> devpick_snapshot_options:
    adb = given.get("adb")
    return devpick_snapshot_options(
        machine=as_text(given.get("machine")),
        root=as_text(given.get("root")),
        apis=as_text(given.get("api")),
        timeout_seconds=as_seconds(given.get("probe_timeout")),
        headroom=as_size(given.get("headroom")),
        has_headroom=given.get("headroom") is not None,
        fresh=as_flag("fresh", given.get("fresh")),
        wake=as_flag("wake", wake),
        gfx_targets=as_text(given.get("gfx_targets")),
        ssh=as_text(given.get("ssh")),
        adb=b"" if adb is True else None if adb is False else as_text(adb),
        sudo=as_flag("sudo", given.get("sudo")),
    )


def select_options(
    spec: str | None, given: Mapping[str, Any], count: int | None = None
) -> devpick_select_options:
    return devpick_select_options(
        spec=as_text(spec),
        apis=as_text(given.get("api")),
        by=as_text(given.get("by")),
        workload=as_text(given.get("workload")),
        min_capability=as_text(given.get("min_capability")),
        min_free=as_size(given.get("min_free")),
        count=as_whole("count", count),
    )
