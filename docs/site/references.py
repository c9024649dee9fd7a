"""A Sphinx extension that fills the two reference pages from the program itself."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

from sphinx.application import Sphinx
from typer.main import get_command

import offchart as oc


def command_reference() -> Iterator[str]:
    """Yield the lines of a section for each command."""
    from offchart._cli.app import app

    for name, command in _commands("offchart", get_command(app)):
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        usage = " ".join([name, *map(_spelling, arguments), "[OPTIONS]"])
        yield from (f"## {name}", "", _escaped(command.help), "", "```text", usage, "```", "")
        yield from ("| Argument or flag | Meaning |", "|---|---|")
        for each in command.params:
            spelling = _spelling(each).replace("|", r"\|")
            yield f"| `{spelling}` | {_escaped(each.help or '')} {_default(each)} |"
        yield ""


def _commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name, command
    for word, child in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", child)


def _spelling(parameter: Any) -> str:
    """Return what a user types, such as `-o, --output FILE`."""
    value = "" if getattr(parameter, "is_flag", False) else parameter.metavar
    if value is None:  # one of a few words, which older versions of Typer keep under `type`
        value = "|".join((getattr(parameter, "type_descriptor", None) or parameter.type).choices)
    if parameter.param_type_name == "argument":
        value += "..." * (parameter.nargs == -1 and not value.endswith("..."))
        return value if parameter.required else f"[{value}]"
    return f"{', '.join(parameter.opts)} {value}".strip()


def _default(parameter: Any) -> str:
    if parameter.required:
        return "Required."
    unset = parameter.default is None or parameter.default is False
    return "" if unset else f"Default: `{parameter.default}`."


def _escaped(text: str) -> str:
    """Return help text on one line, with nothing that Markdown would take for markup."""
    return re.sub(r"([\\*_<\[|])", r"\\\1", " ".join(text.split()))


def python_reference() -> Iterator[str]:
    """Yield the lines of a section for each public function, and then for each class."""
    classes = [name for name in oc.__all__ if inspect.isclass(getattr(oc, name))]
    functions = [name for name in oc.__all__ if name not in classes]
    for title, names in (("Functions", functions), ("Classes", classes)):
        yield f"## {title}"
        for name in sorted(names):
            yield from (f"### {name}", "```{eval-rst}", *_directive(name), "```")


def _directive(name: str) -> Iterator[str]:
    value = getattr(oc, name)
    if not inspect.isclass(value):
        yield f".. autofunction:: offchart.{name}"
        return
    yield f".. autoclass:: offchart.{name}"
    yield from ("   :members:", "   :undoc-members:")
    yield "   :exclude-members: model_config, model_post_init"
    # What all results can do stands once, under Result.
    if oc.Result in value.__mro__[1:]:
        yield "   :show-inheritance:"
    else:
        yield "   :inherited-members: BaseModel, BaseException, tuple"


_PAGES = {"command-reference": command_reference, "python-reference": python_reference}


def _fill_page(app: Sphinx, page: str, source: list[str]) -> None:
    if page in _PAGES:
        source[0] += "\n" + "\n".join(_PAGES[page]())


def _hide_constructor(app: Sphinx, kind: str, name: str, value: Any, *_: Any) -> Any:
    """Show no arguments for a class that only offchart's functions construct."""
    if kind == "class" and not issubclass(value, oc.Fix | oc.Reading | Exception):
        return "", None
    return None


def _shorten_types(app: Sphinx, *about: Any) -> None:
    """Name a type in a docstring without its private module."""
    lines = about[-1]
    lines[:] = [re.sub(r"offchart\._[\w.]*\.", "", line) for line in lines]


def setup(app: Sphinx) -> None:
    """Register the extension."""
    app.connect("source-read", _fill_page)
    app.connect("autodoc-process-signature", _hide_constructor)
    app.connect("autodoc-process-docstring", _shorten_types, priority=900)  # after Napoleon's
