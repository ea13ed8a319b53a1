"""State in files, locked with flock."""

from __future__ import annotations

import fcntl
import os
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .store import STOP, Lock, Store
from .store_errors import StoreError

# One name serves, since only the lock's holder writes: what a killed run left is overwritten by the next.
_PARTIAL = "partial"


class DirectoryStore(Store):
    def __init__(self, path: str, project_id: str, region: str | None) -> None:
        super().__init__(os.path.abspath(os.path.expanduser(path)), project_id, region)
        self._root = Path(self.location, self._project, self._region)

    def read(self, stack: str, item: str) -> bytes | None:
        with _explained("read", self.location), suppress(FileNotFoundError):
            return (self._root / stack / item).read_bytes()
        return None

    def write(self, stack: str, item: str, data: bytes) -> None:
        folder = self._root / stack
        with _explained("write to", self.location):
            _make_private(folder)
            try:
                with open(folder / _PARTIAL, "wb", opener=_open_private) as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(folder / _PARTIAL, folder / item)
            except OSError:
                with suppress(OSError):
                    (folder / _PARTIAL).unlink()
                raise
            _sync(folder)

    def delete(self, stack: str, item: str) -> None:
        folder = self._root / stack
        with _explained("write to", self.location), suppress(FileNotFoundError):
            (folder / item).unlink()
            _sync(folder)
        with suppress(OSError):
            folder.rmdir()

    def items(self, stack: str) -> list[str]:
        return self._list(self._root / stack)

    def stacks(self) -> list[str]:
        return [name for name in self._list(self._root) if (self._root / name).is_dir() and self.items(name)]

    def lock(self, stack: str) -> Lock:
        return _FileLock(self._root / f"{stack}.lock", self.location)

    def place(self, stack: str, item: str) -> str:
        return str(self._root / stack / item)

    def copy_command(self, stack: str, source: str, target: str) -> str:
        return shlex.join(["cp", self.place(stack, source), self.place(stack, target)])

    def _list(self, folder: Path) -> list[str]:
        with _explained("read", self.location), suppress(FileNotFoundError):
            return sorted(os.listdir(folder))
        return []


class _FileLock(Lock):
    """The kernel frees it when its holder dies. The file holds the holder's name, and goes with the lock."""

    def __init__(self, path: Path, location: str) -> None:
        self._path = path
        self._location = location
        self._descriptor: int | None = None

    def acquire(self, holder: str) -> bool:
        with _explained("lock", self._location):
            _make_private(self._path.parent)
            # The second try is for `holder`, which takes the lock for an instant to see whether it is free.
            for pause in (0, 0.02):
                time.sleep(pause)
                descriptor = _open_private(self._path, os.O_RDWR | os.O_CREAT)
                try:
                    if _flock(descriptor, fcntl.LOCK_EX) and self._is_the_file(descriptor):
                        os.ftruncate(descriptor, 0)
                        os.write(descriptor, holder.encode(errors="replace"))
                        self._descriptor = descriptor
                        return True
                finally:
                    if self._descriptor is None:
                        os.close(descriptor)
        return False

    def is_held(self) -> bool:
        return self._descriptor is not None and self._is_the_file(self._descriptor)

    def release(self) -> None:
        if self._descriptor is None:
            return
        if self.is_held():
            with suppress(OSError):
                self._path.unlink()
        descriptor, self._descriptor = self._descriptor, None
        os.close(descriptor)

    def holder(self) -> str | None:
        with _explained("read", self._location), suppress(FileNotFoundError), self._path.open("rb") as file:
            if not _flock(file.fileno(), fcntl.LOCK_SH):
                return file.read(1000).partition(STOP)[0].decode(errors="replace") or "another run"
        return None

    def ask_to_stop(self) -> bool:
        with _explained("write to", self._location), suppress(FileNotFoundError):
            with open(_open_private(self._path, os.O_RDWR | os.O_APPEND), "r+b") as file:
                if STOP not in file.read():
                    file.write(STOP)
            return True
        return False

    def is_asked_to_stop(self) -> bool:
        with suppress(OSError):
            return STOP in self._path.read_bytes() and self.is_held()
        return False

    def _is_the_file(self, descriptor: int) -> bool:
        """A lock on a file that has been removed since it was opened keeps nobody out."""
        try:
            return os.path.samestat(os.fstat(descriptor), self._path.stat())
        except OSError:
            return False


def _flock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open_private(path: str | Path, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _make_private(folder: Path) -> None:
    if not folder.is_dir():
        _make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _explained(verb: str, location: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise StoreError(f"Cannot {verb} the state store {location}: {error.strerror}{where}.") from error
