"""A DuckDB connection that keeps to itself."""

import errno
import os
import signal
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from math import sqrt
from pathlib import Path
from types import FrameType
from typing import Any

import duckdb
import pyarrow as pa

from offchart._engine.blocks import thread_count

_MEGABYTES_A_THREAD, _BYTES_A_SQUARED_MEGABYTE = 64, 100_000


@contextmanager
def connect(spill_to: Path | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a database that fetches no extension and draws no progress bar.

    Args:
        spill_to: A scratch folder for what does not fit in a little memory.
    """
    threads = _spilling_threads() if spill_to else thread_count()
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": (spell(spill_to) or str(spill_to)) if spill_to else "",
        "threads": threads,
    }
    if spill_to:
        config["memory_limit"] = f"{_MEGABYTES_A_THREAD * threads}MB"
    database = duckdb.connect(config=config)
    with database, _interruptible(database):
        database.execute("SET enable_progress_bar = false")
        yield database


def query_on_disk(
    query: str, files: list[Path], folder: Path, rows: int
) -> Generator[pa.Table, None, None]:
    """Yield the result of a query on some Parquet files, which it calls `stored`."""
    size = sum(file.stat().st_size for file in files)
    try:
        with connect(spill_to=folder / "spilled") as database:
            # A sort merges all its runs at once, so its memory must grow as the root of its input.
            megabytes = max(_MEGABYTES_A_THREAD, sqrt(size / _BYTES_A_SQUARED_MEGABYTE))
            database.execute(f"SET memory_limit = '{megabytes * _spilling_threads():.0f}MB'")
            paths = [spell(file) or str(file) for file in files]
            stored = database.read_parquet(paths, hive_partitioning=False)
            result: Any = stored.query("stored", query)
            yield from map(pa.table, result.to_arrow_reader(rows))
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise disk_error(error) from error


def _spilling_threads() -> int:
    """Return few threads, since each sorts in memory of its own."""
    return min(1 + thread_count() // 4, 4)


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
