"""A service's answers, and the progress file that saves each, so that a stopped run loses none.

The file is an SQLite database, which survives a kill in mid-write and keeps a second run out.
"""

import hashlib
import json
import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

from offchart._base.errors import InputError, check_version


class Link(NamedTuple):
    """A similar item, with its similarity and its own popularity where the service gives them."""

    target: str
    similarity: float | None = None
    popularity: float | None = None


@dataclass(frozen=True)
class ServiceAnswer:
    """A service's answer about one item.

    Attributes:
        links: Its similar items, best first.
        name: The service's own spelling of the item, if it gives one.
        known: False if the service has no such item.
        no_list: What the reply was like, if it had no list, not even an empty one.
    """

    links: list[Link] = field(default_factory=list)
    popularity: float | None = None
    name: str | None = None
    known: bool = True
    no_list: str | None = None


def as_id(value: object) -> str:
    """Return a JSON value as an id, or "" if it cannot be one."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    text = str(value)
    # JSON can spell half of a surrogate pair, which no file or address can hold.
    return text if text.strip() and text.encode(errors="replace").decode() == text else ""


def as_number(value: object) -> float | None:
    """Return a JSON number, or one written as text, or else None."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


FORMAT_VERSION = 1


class Journal:
    """The answers so far.

    Attributes:
        begun: The day of the first run.
        not_before: The Unix time until which the service has asked for no requests.
    """

    def __init__(self, database: sqlite3.Connection, name: str, identity: str) -> None:
        self._database = database
        # Only a hash is kept, in case the address holds a key.
        service = hashlib.sha256(identity.encode(errors="replace")).hexdigest()
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.execute("BEGIN EXCLUSIVE")
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            database.execute("CREATE TABLE run (version, service, begun, not_before)")
            database.execute("CREATE TABLE answers (item TEXT PRIMARY KEY, answer TEXT)")
            first = FORMAT_VERSION, service, date.today().isoformat()
            database.execute("INSERT INTO run VALUES (?, ?, ?, 0)", first)
        database.commit()
        check_version(
            name, database.execute("SELECT version FROM run").fetchone()[0], FORMAT_VERSION
        )
        saved = database.execute("SELECT service, begun, not_before FROM run").fetchone()
        self.begun: str = saved[1]
        self.not_before: float = saved[2]
        if saved[0] != service:
            if len(self):
                raise InputError(
                    f"{name} holds answers from another address or other paths. Go back to "
                    "those, write somewhere else, or delete it to start afresh."
                )
            database.execute("UPDATE run SET service = ?", [service])

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM answers").fetchone()[0])

    def answer(self, item: str) -> ServiceAnswer | None:
        """Return the saved answer about an item, if there is one."""
        row = self._database.execute("SELECT answer FROM answers WHERE item = ?", [item]).fetchone()
        if row is None:
            return None
        fields = json.loads(row[0])
        return ServiceAnswer([Link(*link) for link in fields.pop("links")], **fields)

    def save(self, item: str, answer: ServiceAnswer) -> None:
        """Save an answer, on disk by the time that this returns."""
        row = item, json.dumps(asdict(answer))
        self._database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", row)

    def wait_until(self, moment: float) -> None:
        """Save the Unix time until which the service wants no requests."""
        self.not_before = moment
        self._database.execute("UPDATE run SET not_before = ?", [moment])

    def forget(self, items: Iterable[str]) -> None:
        """Remove the answers about some items."""
        self._database.executemany("DELETE FROM answers WHERE item = ?", zip(items))

    def close(self) -> None:
        """Let go of the file, so that it can be removed."""
        self._database.close()


@contextmanager
def open_journal(path: Path | None, identity: str) -> Iterator[Journal]:
    """Yield the journal in a file, or with no path, one in memory."""
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=0, isolation_level=None)) as file:
            yield Journal(file, str(path), identity)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise InputError(f"Another run is using {path}. Wait for it, or stop it.") from error
        raise InputError(
            f"Cannot keep the progress in {path}: {error}. If that file is damaged or is not "
            "offchart's, move it away."
        ) from error
