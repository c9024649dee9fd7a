"""What wraps every command: shared groups of flags, progress, and errors without a traceback."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import typer

from offchart._base.errors import InputError, naming_flags
from offchart._cli.console import fail, watching

Command = Callable[..., None]


def command(function: Command) -> Command:
    """Prepare a function for Typer. A parameter whose type is a dataclass becomes its flags."""
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in parameters if is_dataclass(each.annotation)
    }

    @functools.wraps(function)
    def run(**flags: Any) -> None:
        given = list(flags)
        for name, group in groups.items():
            flags[name] = group(**{field.name: flags.pop(field.name) for field in fields(group)})
        try:
            _check_inputs_survive(flags)
            with watching(), naming_flags({name: _flag(name) for name in given}):
                function(**flags)
        except (InputError, MemoryError) as error:
            fail(str(error) or "Out of memory. Use less data or a larger machine.")
            raise typer.Exit(2) from error

    flat = [each for each in parameters if each.name not in groups]
    for group in groups.values():
        flat += inspect.signature(group).parameters.values()
    by_name = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in flat]
    run.__signature__ = inspect.Signature(by_name)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def _flag(keyword: str) -> str:
    return f"-{keyword}" if len(keyword) == 1 else f"--{keyword.replace('_', '-')}"


def _check_inputs_survive(flags: dict[str, Any]) -> None:
    """Refuse an output file that is also an input, since writing it would lose the input."""
    output = flags.get("output")
    if not isinstance(output, Path) or not os.path.isfile(output):  # noqa: PTH113 (never raises)
        return
    given = (value if isinstance(value, list) else [value] for value in flags.values())
    texts = [each for values in given for each in values if isinstance(each, str)]
    for path in {*texts, *(text.rpartition("=")[2] for text in texts)}:
        if os.path.realpath(path) == os.path.realpath(output):
            raise InputError(f"{output} is an input too, and would be lost. Write somewhere else.")
