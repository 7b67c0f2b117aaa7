"""The options that say where and how tasks run."""

from __future__ import annotations

import operator
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from hubwire._directories import is_url
from hubwire._errors import InputError

_PLACEMENT_OPTIONS = ("placement", "hub_threshold", "memory")
_LAUNCH_OPTIONS = ("ranks", "threads", "hosts", "interface", "provider", "ring_bytes")
_MAXIMA = {"ranks": 16384, "threads": 4096, "hub_threshold": 2**63, "ring_bytes": 2**34}


class WorkerOptions(TypedDict, total=False):
    """Options of every function that loads or computes. A graph's are its runs' defaults."""

    ranks: int
    #: Per rank.
    threads: int
    hosts: Sequence[str]
    #: Start the ranks with srun; a list gives it options.
    slurm: bool | Sequence[str]
    interface: str
    provider: str
    ring_bytes: int
    placement: Literal["auto", "hub", "hash", "range"]
    hub_threshold: int
    #: Bytes or a size such as "64G", for every rank or as a list for each.
    memory: int | str | Sequence[int | str]
    mode: Literal["auto", "sync", "async"]
    #: The parent of the job directories. All hosts must share it.
    folder: str | os.PathLike[str]
    #: The checkpoint directory, and the seconds between checkpoints.
    checkpoint: str | os.PathLike[str]
    checkpoint_every: float
    #: Show no progress.
    quiet: bool


class RunOptions(WorkerOptions, total=False):
    """Options of every algorithm. The ranks write the files, as the command does."""

    output: str | os.PathLike[str]
    stats: str | os.PathLike[str]
    report: str | os.PathLike[str]
    repeat: int


def validate_integer(name: str, value: Any, minimum: int, maximum: int) -> int:
    number = operator.index(value)
    if not minimum <= number <= maximum:
        raise InputError(f"{name} must be from {minimum} to {maximum}, but is {number}")
    return number


def _parse_size(size: Any) -> int:
    match = re.fullmatch(r"([1-9]\d{0,14}) *(?:([kmgt])i?)?b?", str(size).lower())
    if match is None:
        raise InputError(f"memory must be a byte count or a size such as '64G', but is {size!r}")
    return min(int(match[1]) << 10 * " kmgt".index(match[2] or " "), 2**48)


def split_list(value: Any) -> list[Any]:
    """Accepts the command's comma-separated form, one number, or a collection."""
    if isinstance(value, str):
        return list(value.split(","))
    return [value] if isinstance(value, int) else list(value)


class LaunchConfig:
    """Validated WorkerOptions. Later layers override earlier ones."""

    def __init__(self, *layers: Mapping[str, Any]) -> None:
        options = {key: value for layer in layers for key, value in layer.items()}
        if unknown := options.keys() - WorkerOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        options = {key: value for key, value in options.items() if value is not None}
        for name in _MAXIMA.keys() & options.keys():
            options[name] = validate_integer(name, options[name], 1, _MAXIMA[name])
        if "checkpoint" in options:
            options["checkpoint"] = os.path.abspath(options["checkpoint"])
        if "memory" in options:
            options["memory"] = list(map(_parse_size, split_list(options["memory"])))
        options["hosts"] = split_list(options.get("hosts", ()))
        slurm = options.pop("slurm", False)
        if isinstance(slurm, str):
            raise InputError(f"slurm must be True or a list of srun's options, but is {slurm!r}")
        #: None unless srun starts the ranks.
        self.srun_options = None if slurm is False else [] if slurm is True else list(slurm)
        self.is_quiet = bool(options.pop("quiet", False))
        self._is_cluster = bool(options["hosts"]) or self.srun_options is not None
        self._folder: str = os.fspath(options.pop("folder", ""))
        self.settings = options

    @property
    def is_in_process(self) -> bool:
        return not self._is_cluster and self.settings.get("ranks", 1) == 1

    @property
    def thread_count(self) -> int:
        """0 means one per core."""
        return int(self.settings.get("threads", 0))

    @property
    def root(self) -> str:
        """The parent of program files and their results, which may be a URL."""
        return self._folder or self.shared_root

    @property
    def shared_root(self) -> str:
        """The parent of the files that the ranks read and write."""
        if self._folder and not is_url(self._folder):
            return os.path.abspath(self._folder)
        return os.getcwd() if self._is_cluster else tempfile.gettempdir()

    @property
    def session_key(self) -> str:
        """Equal for configurations that one resident copy of a graph can serve."""
        placement = {k: v for k, v in self._select(_PLACEMENT_OPTIONS).items() if v != "auto"}
        if self.is_in_process:
            return repr(placement)
        return repr((placement, self.launch_settings, self.srun_options, self._folder))

    @property
    def launch_settings(self) -> dict[str, Any]:
        return self._select(_LAUNCH_OPTIONS)

    @property
    def task_settings(self) -> dict[str, Any]:
        return self._select((*_PLACEMENT_OPTIONS, "mode", "checkpoint", "checkpoint_every"))

    def make_in_process(self) -> LaunchConfig:
        return LaunchConfig(self._select(["threads"]), {"quiet": self.is_quiet})

    def _select(self, names: Sequence[str]) -> dict[str, Any]:
        return {name: self.settings[name] for name in names if name in self.settings}
