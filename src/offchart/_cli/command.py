"""What wraps every command: shared groups of flags, progress, and errors without a traceback."""

import errno
import functools
import inspect
import io
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import typer

from offchart._base.errors import InputError, WithheldError, naming_flags
from offchart._base.files import keeping_inputs, will_read, will_write
from offchart._cli.console import fail, watching

Command = Callable[..., None]

_OUTPUT_FLAGS = "output", "report", "charts", "groups"
_NO_ROOM = errno.ENOSPC, errno.EFBIG, errno.EDQUOT


def command(function: Command) -> Command:
    """Prepare a function for Typer. A parameter whose type is a dataclass becomes its flags."""
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in parameters if is_dataclass(each.annotation)
    }

    @functools.wraps(function)
    def run(**flags: Any) -> None:
        given = dict(flags)
        for name, group in groups.items():
            flags[name] = group(**{field.name: flags.pop(field.name) for field in fields(group)})
        try:
            with (
                _sigterm_as_interrupt(),
                _system_errors(),
                keeping_inputs(),
                watching(),
                naming_flags({name: _flag(name) for name in given}),
            ):
                _report_files(given)
                function(**flags)
        except (InputError, MemoryError) as error:
            fail(str(error) or "Out of memory. Use less data or a larger machine.")
            raise typer.Exit(1 if isinstance(error, WithheldError) else 2) from error

    flat = [each for each in parameters if each.name not in groups]
    for group in groups.values():
        flat += inspect.signature(group).parameters.values()
    by_name = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in flat]
    run.__signature__ = inspect.Signature(by_name)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def _flag(keyword: str) -> str:
    return f"-{keyword}" if len(keyword) == 1 else f"--{keyword.replace('_', '-')}"


def _report_files(flags: dict[str, Any]) -> None:
    """Report the files that flags name outright. The readers report those of folders and globs."""
    for name, value in flags.items():
        values = value if isinstance(value, list) else [value]
        paths = [each for each in values if isinstance(each, str | Path)]
        (will_write if name in _OUTPUT_FLAGS else will_read)(*paths)


@contextmanager
def _system_errors() -> Iterator[None]:
    """Turn what the system refuses, such as more output on a full disk, into one line."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise  # Typer ends quietly, as a reader such as `head` expects.
    except OSError as error:
        if error.filename:
            raise InputError(f"Cannot use {error.filename}: {error.strerror}.") from error
        if error.errno not in _NO_ROOM:
            raise
        # Python would try to print the rest as it exits, and fail again.
        sys.stdout = io.StringIO()
        raise InputError(f"Cannot write the output: {error.strerror}.") from error


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Make SIGTERM unwind the program as Ctrl-C does, which removes drafts and temporary files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    terminated = False

    def terminate(number: int, frame: FrameType | None) -> None:
        nonlocal terminated
        terminated = True
        # A running query has its own answer to Ctrl-C, which stops it at once.
        interrupt = signal.getsignal(signal.SIGINT)
        (interrupt if callable(interrupt) else signal.default_int_handler)(number, frame)

    usual = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
        if terminated:
            raise SystemExit(128 + signal.SIGTERM) from None
