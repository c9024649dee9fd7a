"""What wraps every command: shared groups of flags, progress, and errors without a traceback."""

import errno
import functools
import inspect
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from itertools import permutations
from pathlib import Path
from types import FrameType
from typing import Annotated, Any

import typer

from offchart._base.errors import InputError, WithheldError, naming_flags
from offchart._base.files import (
    clear_abandoned_scratch,
    keeping_inputs,
    will_read,
    will_read_table,
    will_write,
)
from offchart._cli.config import running, takes_path
from offchart._cli.console import fail, say, show_notes, watching
from offchart._cli.options import named_file

Command = Callable[..., None]

_OUTPUT_FLAGS = "output", "report", "charts", "groups", "state"
# What `tune` and `run` write into the folder that they are given.
_FILES_OF_FOLDERS = (
    *("policy.csv", "policy.json", "policy.sql", "tuning.json", "report.html"),
    *("state.json", "run.json"),
)
_NO_ROOM = errno.ENOSPC, errno.EFBIG, errno.EDQUOT


def _shared(
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A job file of flags. Default: offchart.toml, if there is one here.",
            rich_help_panel="Running",
        ),
    ] = None,
    no_config: Annotated[
        bool, typer.Option("--no-config", help="Read no job file.", rich_help_panel="Running")
    ] = False,
    verbose: Annotated[
        bool,
        typer.Option(
            "--verbose", help="Also print what was assumed and skipped.", rich_help_panel="Running"
        ),
    ] = False,
) -> None:
    """Declare the flags that every command has."""


def command(function: Command) -> Command:
    """Prepare a function for Typer. A parameter whose type is a dataclass becomes its flags."""
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in parameters if is_dataclass(each.annotation)
    }

    @functools.wraps(function)
    def run(**flags: Any) -> None:
        given = dict(flags)
        del flags["config"], flags["no_config"]
        verbose = flags.pop("verbose")
        page, job = running.get()
        for name, group in groups.items():
            flags[name] = group(**{field.name: flags.pop(field.name) for field in fields(group)})
        try:
            with (
                _signals_as_interrupt(),
                _system_errors(),
                keeping_inputs(),
                watching(verbose=verbose),
                naming_flags({name: _flag(name) for name in given}),
            ):
                show_notes(filter(None, [*job.warnings, job.summary()]))
                clear_abandoned_scratch()
                _report_files(page.params, _with_default_folder(page.name, given))
                function(**flags)
        except (InputError, MemoryError) as error:
            fail(str(error) or "Out of memory. Use less data or a larger machine.")
            if job.summary() and not verbose:
                say(f"{job.summary()} --no-config leaves the file out.")
            raise typer.Exit(1 if isinstance(error, WithheldError) else 2) from error

    flat = [each for each in parameters if each.name not in groups]
    for group in (*groups.values(), _shared):
        flat += inspect.signature(group).parameters.values()
    by_name = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in flat]
    run.__signature__ = inspect.Signature(by_name)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def _flag(keyword: str) -> str:
    return f"-{keyword}" if len(keyword) == 1 else f"--{keyword.replace('_', '-')}"


def _with_default_folder(name: str, flags: dict[str, Any]) -> dict[str, Any]:
    """`tune` has a folder to write in even when it is given none."""
    is_default = name == "tune" and not (flags.get("output") or flags.get("as_json"))
    return {**flags, "output": Path("policy")} if is_default else flags


def _report_files(parameters: list[Any], flags: dict[str, Any]) -> None:
    """Refuse, before any work, outputs that would spoil an input or each other."""
    outputs: list[tuple[Any, Path]] = []
    for each in filter(takes_path, parameters):
        value = flags.get(each.name)
        for text in map(str, filter(None, value if isinstance(value, list) else [value])):
            path = named_file(text)[1] if "=" in each.metavar else Path(text)
            if each.name in _OUTPUT_FLAGS:
                will_write(path)
                outputs.append((each, path))
            elif "DIR" in each.metavar or each.metavar == "CLIPS":
                will_read(path)
            else:
                will_read_table(path)
    for (flag, path), (other, place) in permutations(outputs, 2):
        file, target = Path(os.path.realpath(path)), Path(os.path.realpath(place))
        is_own_file = file.name in _FILES_OF_FOLDERS and target in file.parents[:2]
        if "DIR" not in flag.metavar and (target.is_relative_to(file) or is_own_file):
            raise InputError(
                f"{flag.opts[0]} and {other.opts[0]} would both write {path}, and one output would "
                f"be lost. Give {flag.opts[0]} another name."
            )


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
def _signals_as_interrupt() -> Iterator[None]:
    """Make SIGTERM and SIGHUP unwind the program as Ctrl-C does, which removes temporary files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if len(received) > 1:
            return  # A closing terminal sends two, and the second would cut the clean-up short.
        # A running query has its own answer to Ctrl-C, which stops it at once.
        interrupt = signal.getsignal(signal.SIGINT)
        (interrupt if callable(interrupt) else signal.default_int_handler)(number, frame)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Under nohup a signal is ignored, and stays so.
    usual = {n: signal.signal(n, stop) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        if received:
            raise SystemExit(128 + received[0]) from None
