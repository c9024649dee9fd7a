"""Output files that are complete or absent, and never take the place of an input.

Readers report each file with `will_read`, and writers with `will_write`. Inside `keeping_inputs`,
whichever of the two comes second for one file raises an error.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISREG
from tempfile import TemporaryDirectory
from typing import IO
from uuid import uuid4

from offchart._base.errors import InputError

PathLike = str | os.PathLike[str]

_DRAFTS = ".offchart-"


@dataclass(eq=False)
class _Job:
    """The files that a job has read, and those that it has yet to replace, by device and inode."""

    inputs: set[tuple[int, int]] = field(default_factory=set)
    outputs: set[tuple[int, int]] = field(default_factory=set)


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


@contextmanager
def keeping_inputs() -> Iterator[None]:
    """Refuse, inside this block, to write over any file that the block reads."""
    token = _job.set(_job.get() or _Job())
    try:
        yield
    finally:
        _job.reset(token)


def will_read(*paths: PathLike) -> None:
    """Report input files. Paths that name no file are passed over."""
    if job := _job.get():
        _report(paths, job.inputs, clashes_with=job.outputs)


def will_write(*paths: PathLike) -> None:
    """Report output files. Do so before the work, so that a refusal wastes none of it."""
    if job := _job.get():
        _report(paths, job.outputs, clashes_with=job.inputs)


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
        with TemporaryDirectory(prefix=_DRAFTS, dir=None if is_stream else target.parent) as folder:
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
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder. If a write fails in the block, the error says where that is."""
    with scratch_errors(), TemporaryDirectory(prefix="offchart-") as folder:
        yield Path(folder)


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
