"""A `machine` that may be many hosts' snapshots."""

from __future__ import annotations

from ctypes import byref

from ._library import Handle, c, check, json_of
from ._options import source_options
from ._snapshot import Snapshot, take

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class Hosts:
    """`single` is the snapshot of one machine, or else null. Make it inside a task."""

    def __init__(self, source: Mapping[str, Any], stay_connected: bool = False) -> None:
        machine = source.get("machine")
        self.fleet: Handle | None = None
        if machine is None or isinstance(machine, Snapshot):
            self.single = take(source, stay_connected=stay_connected)
            return
        options = source_options(source)
        self.fleet = Handle(c.devpick_fleet_free, options)
        check(c.devpick_fleet_open(byref(options), byref(self.fleet)))
        self.single = Handle(lambda _: None, self.fleet)
        self.single.value = c.devpick_fleet_single(self.fleet).value

    def problems(self) -> str:
        """A line for each host that the last question had to leave out."""
        problems = self.fleet and c.devpick_fleet_problems(self.fleet)
        return "\n".join(
            ": ".join(problem[key] for key in ("host", "message") if problem.get(key))
            for problem in (json_of(problems) if problems else ())
        )
