"""The flags and the exit status of commands that can fail a build."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from offchart._cli.console import fail

if TYPE_CHECKING:
    from offchart._evaluate.gates import Requirement

Require = Annotated[
    list[str] | None,
    Option(
        metavar="RULE",
        help="Exit with 1 unless, say, 'evenness>=0.1' or 'evenness>=baseline-5%'. "
        "Repeat it for more.",
    ),
]
Baseline = Annotated[
    str | None, Option(metavar="FILE", help="An earlier result of this command, as JSON.")
]


def exit_if_failed(requirements: "Sequence[Requirement]") -> None:
    """Say why each failed requirement failed, and then exit with 1."""
    from offchart._report.gates import failure

    failed = [each for each in requirements if not each.met]
    for each in failed:
        fail(failure(each))
    if failed:
        raise Exit(1)
