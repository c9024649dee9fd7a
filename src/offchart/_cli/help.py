"""Help pages that show what to type, such as FILE or N, and never a Python type."""

from typing import Any

from typer import Typer
from typer.core import TyperArgument, TyperCommand, TyperGroup


class Page(TyperCommand):
    """The help of a command."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


class _GroupPage(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


def group(**settings: Any) -> Typer:
    """Return a group of commands, which shows its help when it is given none."""
    return Typer(cls=_GroupPage, no_args_is_help=True, **settings)


def _without_types(parameters: list[Any]) -> list[Any]:
    for each in parameters:
        if isinstance(each, TyperArgument):
            # Typer would print <str> beside the argument's name, and has no setting against it.
            each.display_type_rich = lambda ctx: None  # type: ignore[method-assign]
        elif each.is_flag:
            each.metavar = ""
    return parameters
