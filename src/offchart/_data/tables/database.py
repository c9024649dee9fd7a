"""A DuckDB connection that keeps to itself."""

import errno
import os
import signal
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import duckdb
import pyarrow as pa

from offchart._engine.blocks import thread_count

_SPILLING_THREADS, _MEGABYTES_A_THREAD = 4, 48


@contextmanager
def connect(spill_to: Path | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a database that fetches no extension and draws no progress bar.

    Args:
        spill_to: A scratch folder for what does not fit in a little memory.
    """
    threads = min(thread_count(), _SPILLING_THREADS) if spill_to else thread_count()
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": (spell(spill_to) or str(spill_to)) if spill_to else "",
        "threads": threads,
    }
    if spill_to:
        config["memory_limit"] = f"{_MEGABYTES_A_THREAD * (threads + 1)}MB"
    database = duckdb.connect(config=config)
    with database, _interruptible(database):
        database.execute("SET enable_progress_bar = false")
        yield database


def sorted_on_disk(
    batches: Iterable[pa.Table], key: str, tie: str, folder: Path, rows: int
) -> Generator[pa.Table, None, None]:
    """Yield batches of one schema again, `rows` at a time, in the order of two of their columns.

    The column `key` is left out. What does not fit in a little memory waits in `folder`.
    """
    try:
        with connect(spill_to=folder / "sorting") as database:
            statement = "CREATE TABLE unsorted AS FROM batch"
            for batch in batches:
                database.register("batch", batch)
                database.execute(statement)
                statement = "INSERT INTO unsorted FROM batch"
            if statement.startswith("INSERT"):
                query = f"SELECT * EXCLUDE ({key}) FROM unsorted ORDER BY {key}, {tie}"
                reader: pa.RecordBatchReader = database.sql(query).to_arrow_reader(rows)
                yield from map(pa.table, reader)
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise disk_error(error) from error


@contextmanager
def _interruptible(database: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Left alone, DuckDB answers Ctrl-C by finishing the query and raising a `RuntimeError`."""
    usual = signal.default_int_handler
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return
    pressed = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal pressed
        pressed = True
        database.interrupt()
        usual(number, frame)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            raise KeyboardInterrupt from None


def disk_error(error: Exception) -> OSError:
    """Return the system's own error, which DuckDB gives only as words within its message."""
    named = [code for code in errno.errorcode if os.strerror(code) in str(error)]
    code = max(named, key=lambda code: len(os.strerror(code)), default=errno.EIO)
    return OSError(code, os.strerror(code))


def spell(path: Path) -> str | None:
    """Return a path for DuckDB, which takes it as UTF-8 in any locale, or None if it cannot."""
    try:
        return os.fsencode(path.absolute()).decode()
    except UnicodeDecodeError:
        return None
