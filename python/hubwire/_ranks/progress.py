"""The progress line of a long call, in a terminal or a notebook."""

from __future__ import annotations

import sys
import time
from typing import Any

_DELAY_SECONDS = 0.5
_BAR_WIDTH = 30
_CLEAR_LINE = "\r\033[K"


def _is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class ProgressDisplay:
    """A context manager that erases its line on exit."""

    def __init__(self, is_quiet: bool) -> None:
        self._is_quiet = is_quiet
        self._start_time = time.monotonic()
        #: The current stage and total, with the time and the amount done when first seen.
        self._baseline = (("", 0), 0.0, 0)
        self._notebook_handle: Any = None
        self._is_on_terminal = False

    def __enter__(self) -> ProgressDisplay:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._notebook_handle is not None:
            self._notebook_handle.update({"text/plain": ""}, raw=True)
        if self._is_on_terminal:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def update(self, stage: str, done: int, total: int) -> None:
        """`total` is 0 if the amount of work is unknown."""
        now = time.monotonic()
        if self._baseline[0] != (stage, total) or done < self._baseline[2]:
            self._baseline = ((stage, total), now, done)
        if self._is_quiet or now - self._start_time < _DELAY_SECONDS:
            return
        text = f"{now - self._start_time:.0f} s  {stage}{self._format_amount(now, done, total)}"
        if self._notebook_handle is not None:
            self._notebook_handle.update({"text/plain": text}, raw=True)
        elif _is_notebook():
            display = sys.modules["IPython.display"].display
            self._notebook_handle = display({"text/plain": text}, raw=True, display_id=True)
        elif sys.stderr is not None and sys.stderr.isatty():
            self._is_on_terminal = True
            print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)

    def _format_amount(self, now: float, done: int, total: int) -> str:
        if total == 0:
            return f" {done}" if done else ""
        percent = min(100, 100 * done // total)
        text = f" [{'#' * (percent * _BAR_WIDTH // 100):{_BAR_WIDTH}}] {percent}%"
        _, first_time, first_done = self._baseline
        if first_done < done < total:
            text += f", {(now - first_time) * (total - done) / (done - first_done):.0f} s left"
        return text
