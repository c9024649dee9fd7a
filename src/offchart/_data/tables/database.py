"""A DuckDB connection that keeps to itself."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

import duckdb

from offchart._engine.blocks import thread_count


@contextmanager
def connect() -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a database that fetches no extension, spills no file and draws no progress bar."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            "threads": thread_count(),
        }
    )
    with database, _interruptible(database):
        database.execute("SET enable_progress_bar = false")
        yield database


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


def spell(path: Path) -> str | None:
    """Return a path for DuckDB, which takes it as UTF-8 in any locale, or None if it cannot."""
    try:
        return os.fsencode(path.absolute()).decode()
    except UnicodeDecodeError:
        return None
