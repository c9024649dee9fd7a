"""How a command's line is read, and its help page, which shows FILE or N and no Python type."""

from collections import Counter
from pathlib import Path
from typing import Any

from typer import BadParameter, Exit, Typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from offchart._base.errors import InputError
from offchart._cli.config import DEFAULT_FILE, JobFile, read_job_file, running
from offchart._cli.console import fail

_JOB_FILE = "offchart.job_file"


class Page(TyperCommand):
    """A command that takes each flag once, and the rest of its flags from the job file."""

    def make_context(
        self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any
    ) -> Any:
        ctx = self.context_class(self, info_name=info_name, parent=parent)
        try:
            job = self._job_file(ctx, args)
        except InputError as error:
            fail(str(error))
            raise Exit(2) from error
        try:
            ctx = super().make_context(info_name, job.completed(args), parent, **extra)
        except BadParameter as error:
            if any(flag.lstrip("-") in job.flags for flag in getattr(error.param, "opts", ())):
                error.message = f"{error.message.rstrip('.')}. It is set in {job.path}."
            raise
        ctx.meta[_JOB_FILE] = job
        return ctx

    def _job_file(self, ctx: Any, args: list[str]) -> JobFile:
        typed, _, order = self.make_parser(ctx).parse_args(list(args))
        if typed.get("help"):
            return JobFile()
        for each, times in Counter(order).items():
            if times > 1 and not each.multiple:
                flag = " or ".join([*each.opts, *each.secondary_opts])
                raise InputError(f"{flag} is given {times} times. Give it once.")
        if "config" in typed and "no_config" in typed:
            raise InputError("Give --config or --no-config, not both.")
        if "no_config" in typed or ("config" not in typed and not DEFAULT_FILE.exists()):
            return JobFile()
        words: list[str] = []
        while ctx.parent:
            words, ctx = [ctx.info_name, *words], ctx.parent
        path = Path(typed.get("config", DEFAULT_FILE))
        return read_job_file(path, ctx.command, " ".join(words), typed)

    def invoke(self, ctx: Any) -> Any:
        token = running.set((self, ctx.meta[_JOB_FILE]))
        try:
            return super().invoke(ctx)
        finally:
            running.reset(token)

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


class _GroupPage(TyperGroup):
    def main(self, *args: Any, **settings: Any) -> Any:
        # On Windows, Typer would expand even a quoted pattern, and one table would become many.
        return super().main(*args, **{**settings, "windows_expand_args": False})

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
