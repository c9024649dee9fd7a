"""Output files that are complete or absent, and never take the place of an input.

Readers report each file with `will_read`, and writers with `will_write`. Inside `keeping_inputs`,
whichever of the two comes second for one file raises an error.
"""

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG, S_IWUSR
from typing import IO
from uuid import uuid4

from offchart._base.errors import InputError

if sys.platform != "win32":
    import fcntl

PathLike = str | os.PathLike[str]

_DRAFTS, _SCRATCH, _LOCK = ".offchart-", "offchart-", "offchart.lock"


@dataclass(eq=False)
class _FilesInUse:
    """The files that a job has read, and those that it has yet to replace, by device and inode.

    Attributes:
        tables: The folders and patterns that it reads as one table each.
        targets: Its outputs, whether or not they exist yet.
    """

    inputs: set[tuple[int, int]] = field(default_factory=set)
    outputs: set[tuple[int, int]] = field(default_factory=set)
    tables: set[Path] = field(default_factory=set)
    targets: set[Path] = field(default_factory=set)


_job: ContextVar[_FilesInUse | None] = ContextVar("job", default=None)


@contextmanager
def keeping_inputs() -> Iterator[None]:
    """Refuse, inside this block, to write over any file that the block reads."""
    token = _job.set(_job.get() or _FilesInUse())
    try:
        yield
    finally:
        _job.reset(token)


def will_read(*paths: PathLike) -> None:
    """Report input files. Paths that name no file are passed over."""
    if job := _job.get():
        _report(paths, job.inputs, clashes_with=job.outputs)


def will_read_table(path: PathLike) -> None:
    """Report a file, or a folder or pattern whose files are all read as parts of one table."""
    table = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for an unknown user)
    will_read(table)
    is_pattern = not os.path.lexists(table) and any(mark in str(table) for mark in "*?[")
    if (job := _job.get()) and (is_pattern or os.path.isdir(table)):  # noqa: PTH112 (never raises)
        job.tables.add(table)
        for target in job.targets:
            _check_outside(target, table)


def will_write(*paths: PathLike) -> None:
    """Report output files. Do so before the work, so that a refusal wastes none of it."""
    if job := _job.get():
        _report(paths, job.outputs, clashes_with=job.inputs)
        for path in map(Path, paths):
            job.targets.add(path)
            for table in job.tables:
                _check_outside(path, table)
    for each in paths:
        # A move into its place needs no permission of the file's own, so nothing else would ask.
        if _identity(each) and not Path(each).stat().st_mode & S_IWUSR:
            raise InputError(
                f"Cannot write {each}: it is read-only. Make it writable, or write somewhere else."
            )


def _check_outside(output: Path, table: Path) -> None:
    """Refuse an output that the next run would read as a part of an input."""
    steps, pattern = (Path(os.path.realpath(each)).parts for each in (output, table))
    matches = str.__eq__ if os.path.lexists(table) else fnmatchcase
    is_inside = len(steps) >= len(pattern) and all(map(matches, steps, pattern))
    is_hidden = any(step.startswith((".", "_")) for step in steps[len(pattern) :])
    if is_inside and not is_hidden:
        raise InputError(
            f"{output} would be a part of the input {table}, and spoil it for the next run. "
            "Write somewhere else."
        )


def _report(
    paths: tuple[PathLike, ...], known: set[tuple[int, int]], clashes_with: set[tuple[int, int]]
) -> None:
    for path in paths:
        if identity := _identity(path):
            if identity in clashes_with:
                raise InputError(
                    f"{path} is an input too, and would be lost. Write somewhere else."
                )
            known.add(identity)


def _identity(path: PathLike) -> tuple[int, int] | None:
    """Return what all the spellings of one file share, or None if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if S_ISREG(status.st_mode) else None


@contextmanager
def write_errors(path: PathLike) -> Iterator[None]:
    """Turn a failure of the disk into one line that names the file."""
    try:
        yield
    except OSError as error:
        # One draft may be written inside another, and users know neither.
        named = Path(*(part for part in Path(path).parts if not part.startswith(_DRAFTS)))
        raise InputError(f"Cannot write {named}: {error.strerror or error}.") from error


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same file name, and move it to `path` if all goes well.

    A file that is replaced keeps its permissions and its owner. A symbolic link stays, and the
    file that it leads to is replaced.
    """
    will_write(path)
    with write_errors(path):
        target = Path(os.path.realpath(path))
        is_stream = Path(path).is_fifo() or Path(path).is_char_device()
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft_folder(Path(tempfile.gettempdir()) if is_stream else target.parent) as folder:
            draft = Path(folder, Path(path).name)
            yield draft
            if is_stream:
                with draft.open("rb") as source, Path(path).open("wb") as stream:
                    shutil.copyfileobj(source, stream)
            else:
                if target.is_file():
                    _take_over(target, draft)
                draft.replace(target)


def _take_over(target: Path, draft: Path) -> None:
    """Give a draft the owner and the permissions of the file that it is about to replace."""
    old = target.stat()
    # Anyone may keep a file's group if they belong to it. Only root may keep its owner.
    for owner in (-1, old.st_uid) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(draft, owner, old.st_gid)
    with suppress(OSError):  # some file systems have no permissions
        shutil.copymode(target, draft)
    if job := _job.get():
        job.outputs.discard((old.st_dev, old.st_ino))


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder in which to prepare files that will then be moved into `parent`."""
    _clear_abandoned_drafts(parent)
    # On Windows, files made in a private folder would stay private after they are moved.
    with _held_folder(parent, _DRAFTS, 0o777 if sys.platform == "win32" else 0o700) as folder:
        yield folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder. If a write fails in the block, the error says where that is."""
    clear_abandoned_scratch()
    with scratch_errors(), _held_folder(Path(tempfile.gettempdir()), _SCRATCH, 0o700) as folder:
        yield folder


class ScratchFolder:
    """A temporary folder that lasts as long as this object. A pickled copy does not own it."""

    def __init__(self) -> None:
        stack = ExitStack()
        self.path = stack.enter_context(scratch_folder())
        weakref.finalize(self, stack.close)


def clear_abandoned_scratch() -> None:
    """Remove what killed runs left in the temporary folder, which may be users' lists."""
    with suppress(OSError):
        _clear_abandoned(Path(tempfile.gettempdir()), _SCRATCH)


def clear_drafts(parent: Path) -> None:
    """Remove every draft, even one with no lock left, from a folder that is the caller's alone."""
    for outer in parent.glob(f"{_DRAFTS}{'[0-9a-f]' * 12}"):
        shutil.rmtree(outer, ignore_errors=True)


@lru_cache(maxsize=64)  # A job may write thousands of files to one folder.
def _clear_abandoned_drafts(parent: Path) -> None:
    _clear_abandoned(parent, _DRAFTS)


@contextmanager
def _held_folder(parent: Path, prefix: str, mode: int) -> Iterator[Path]:
    """Yield a new folder, and hold a lock beside it that the system lets go if we are killed."""
    outer = parent / f"{prefix}{uuid4().hex[:12]}"
    outer.mkdir(mode)
    try:
        with (outer / (_LOCK if sys.platform == "win32" else "new")).open("wb") as lock:
            if sys.platform != "win32":
                # It gets its name once it is locked. Where nothing can be locked, it gets none.
                with suppress(OSError):
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    Path(lock.name).rename(outer / _LOCK)
            folder = outer / f"{prefix}files"
            folder.mkdir()
            yield folder
    finally:
        # The files go before the lock, without which nobody would clear them after a kill.
        shutil.rmtree(outer / f"{prefix}files", ignore_errors=True)
        shutil.rmtree(outer, ignore_errors=True)


def _clear_abandoned(parent: Path, prefix: str) -> None:
    """Remove the folders of `_held_folder` whose lock nobody holds."""
    for outer in parent.glob(f"{prefix}{'[0-9a-f]' * 12}"):
        with suppress(OSError):
            if sys.platform == "win32":
                (outer / _LOCK).unlink()  # Windows refuses while the file is open.
            elif outer.lstat().st_uid != os.getuid():
                continue
            else:
                with (outer / _LOCK).open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(outer)


@contextmanager
def scratch_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file to write. It appears whole, even if two workers write it at once."""
    draft = path.with_name(uuid4().hex)
    with draft.open("wb") as file:
        yield file
    draft.replace(path)


@contextmanager
def scratch_errors() -> Iterator[None]:
    """Turn a failure of the disk into one line that names the temporary folder."""
    try:
        yield
    except OSError as error:
        place = tempfile.tempdir or "the temporary folder"
        raise InputError(
            f"Cannot write a temporary file in {place}: {error.strerror or error}. "
            "Make room there, or name another folder in TMPDIR."
        ) from error
