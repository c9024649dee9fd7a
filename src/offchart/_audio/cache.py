"""The feature cache: an SQLite file, so that a kill loses only the last few tracks."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs
from numpy.typing import NDArray
from platformdirs.unix import Unix

from offchart._base.errors import InputError, check_version, option

CACHE_VERSION = 1
FILE_NAME = "features.sqlite"

_CREATE = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS features (
        path BLOB PRIMARY KEY, stamp TEXT NOT NULL, artist TEXT NOT NULL, vector BLOB NOT NULL
    );
    PRAGMA user_version = {CACHE_VERSION};
    COMMIT;
"""


class FileState(NamedTuple):
    """A file's real path, and a stamp that changes whenever the file does."""

    path: bytes
    stamp: str


class Analysis(NamedTuple):
    """A file's artist tag, which may be empty, and its features."""

    artist: str
    vector: NDArray[np.float32]


def state_of(path: str) -> FileState | None:
    """Return a file's state, or None if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    # Taggers and copies can keep the size and the modification time, but not the change time.
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return FileState(os.fsencode(os.path.realpath(path)), stamp)


def default_folder() -> Path:
    """Return offchart's folder in the user's cache, or release 1.0's if it holds features."""
    # Release 1.0 used the Linux folder on every system.
    first = Unix("offchart").user_cache_path
    has_features = os.access(first / FILE_NAME, os.F_OK)
    return first if has_features else platformdirs.user_cache_path("offchart")


def is_writable(folder: Path) -> bool:
    """Return whether a folder, made now if need be, can be written to."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


class Cache:
    """Analyses by the state of their file."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, state: FileState) -> Analysis | None:
        """Return the analysis of a file in this very state, if there is one."""
        query = "SELECT artist, vector FROM features WHERE path = ? AND stamp = ?"
        row = self._database.execute(query, state).fetchone()
        return None if row is None else Analysis(row[0], np.frombuffer(row[1], "<f4"))

    def put(self, analyses: Iterable[tuple[FileState, Analysis]]) -> None:
        """Store analyses in one transaction."""
        rows = [(*at, each.artist, each.vector.astype("<f4").tobytes()) for at, each in analyses]
        with self._database:
            self._database.executemany("REPLACE INTO features VALUES (?, ?, ?, ?)", rows)


@contextmanager
def open_cache(folder: Path) -> Iterator[Cache]:
    """Open the cache in a folder, making it if need be. Several runs may share it."""
    path = folder / FILE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path.absolute(), timeout=60)) as database:
            if version := database.execute("PRAGMA user_version").fetchone()[0]:
                check_version(str(path), version, CACHE_VERSION)
            else:
                database.executescript(_CREATE)
            yield Cache(database)
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use the feature cache {path}: {getattr(error, 'strerror', error)}. Choose "
            f"another folder with {option('cache')} or, if the file is damaged, delete it."
        ) from error
