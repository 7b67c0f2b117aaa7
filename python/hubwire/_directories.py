"""Private directories for a job's files, on a file system or at an fsspec URL."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from hubwire._errors import InputError


def is_url(uri: object) -> bool:
    return isinstance(uri, str) and "://" in uri


def open_file(uri: str, mode: str) -> IO[bytes]:
    if not is_url(uri):
        return open(uri, mode)
    filesystem, path = _resolve_url(uri)
    file: IO[bytes] = filesystem.open(path, mode)
    return file


def _resolve_url(url: str) -> tuple[Any, str]:
    import fsspec

    filesystem, path = fsspec.url_to_fs(url)
    return filesystem, path


def path_exists(uri: str) -> bool:
    if not is_url(uri):
        return os.path.lexists(uri)
    filesystem, path = _resolve_url(uri)
    return bool(filesystem.exists(path))


def upload_graphbuffer(directory: Path, url: str) -> None:
    """Uploads .meta last, so that readers never open an incomplete GraphBuffer."""
    filesystem, path = _resolve_url(url)
    for table in ("vertex", "edge"):
        filesystem.makedirs(f"{path}/{table}", exist_ok=True)
        for part in (directory / table).iterdir():
            filesystem.put_file(str(part), f"{path}/{table}/{part.name}")
    filesystem.put_file(str(directory / ".meta"), f"{path}/.meta")


def create_private_directory(root: str) -> str:
    """A local one has mode 0700, because runners execute the program file in it."""
    if is_url(root):
        url = f"{root.rstrip('/')}/hubwire-{os.urandom(8).hex()}"
        filesystem, path = _resolve_url(url)
        if "file" in filesystem.protocol:
            os.makedirs(path, 0o700)
        return url
    try:
        os.makedirs(root, exist_ok=True)
        return tempfile.mkdtemp(prefix="hubwire-", dir=os.path.abspath(root))
    except OSError as error:
        raise InputError(f"cannot create a job directory in {root!r}: {error.strerror}") from None


class TempDirectory:
    """A new directory under `root` that is removed with this object."""

    def __init__(self, root: str | TempDirectory) -> None:
        # The reference keeps a temporary parent directory from being removed first.
        self._root = root
        self.uri: str = create_private_directory(root if isinstance(root, str) else root.uri)
        self._owner_pid = os.getpid()
        self.remove = weakref.finalize(self, _remove_directory, self.uri, self._owner_pid)

    @property
    def is_owned(self) -> bool:
        """False in a forked child, which must not remove the directory."""
        return os.getpid() == self._owner_pid

    @property
    def path(self) -> Path:
        return Path(self.uri)


def _remove_directory(uri: str, owner_pid: int) -> None:
    if os.getpid() != owner_pid:
        return
    if is_url(uri):
        filesystem, path = _resolve_url(uri)
        with suppress(FileNotFoundError):
            filesystem.rm(path, recursive=True)
    else:
        shutil.rmtree(uri, ignore_errors=True)
