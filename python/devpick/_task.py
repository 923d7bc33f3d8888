"""Runs a long call on a thread of its own, since Python hears Ctrl-C only between C calls."""

from __future__ import annotations

import os
from _queue import Empty, SimpleQueue
from _thread import get_native_id, start_new_thread

from ._structs import Callback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")

# A signal that reaches another thread, or any on Windows, does not end a wait.
_POLL_SECONDS = 0.1
_CANCEL_SECONDS = 1


class Task:
    def __init__(self) -> None:
        self._steps: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._outcome: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self._cancellable = False
        self._cancelled = False
        self._thread = 0

    def callback(self, read: Callable[[int], T], hear: Callable[[T], object] | None) -> Any:
        """A C callback that has the caller's thread hear each event, and that ends the call once
        that thread has raised."""

        def relay(_context: int, event: int) -> bool:
            if hear:
                value = read(event)
                self._steps.put(lambda: hear(value))
            return not self._cancelled

        self._cancellable = True
        return Callback(relay)

    def run(self, work: Callable[[], T]) -> T:
        """If interrupted, it leaves `work` to end by itself, which frees whatever that made."""
        try:
            start_new_thread(self._work, (work,))
            self._listen()
        except BaseException:
            self._abandon()
            raise
        result: T
        result, error = self._outcome.get()
        self._join()
        if error:
            raise error
        return result

    def _work(self, work: Callable[[], object]) -> None:
        self._thread = get_native_id()
        try:
            self._outcome.put((work(), None))
        except BaseException as error:
            self._outcome.put((None, error))
        self._steps.put(None)
        if self._cancelled:
            self._discard(0)

    def _listen(self) -> None:
        while True:
            try:
                step = self._steps.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if not step:
                return
            step()

    def _abandon(self) -> None:
        self._cancelled = True
        self._discard(_CANCEL_SECONDS if self._cancellable else 0)

    def _discard(self, seconds: float) -> None:
        """A traceback can keep this task for long, but must not keep a lease that came late."""
        from contextlib import suppress

        with suppress(Empty):
            self._outcome.get(timeout=seconds)

    def _join(self) -> None:
        """Python warns of a fork while the kernel still counts a second thread."""
        while os.path.exists(f"/proc/self/task/{self._thread}"):
            os.sched_yield()
