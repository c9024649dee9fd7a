"""A Sphinx extension that fills the three reference pages from the program itself."""

import inspect
import re
from collections.abc import Iterator
from datetime import date
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from sphinx.application import Sphinx
from typer.main import get_command

import offchart as oc
from offchart._cli.app import app as command_line
from offchart._data.records import Record, Written, stored_fields
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.records import Recommender
from offchart._stored import KINDS

_IN_EVERY_RESULT = "schema_version", "notes", "provenance"
_TYPE_NAMES = {str: "text", int: "integer", float: "number", bool: "boolean", date: "date"}


def command_reference() -> Iterator[str]:
    """Yield the lines of a section for each command."""
    for name, command in _commands("offchart", get_command(command_line)):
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


def json_reference() -> Iterator[str]:
    """Yield the lines of a section for each kind of result, and then for each record in one."""
    results = {record: kind for kind, record in KINDS.items()}
    results |= {record: record.__name__ for record in Written.__subclasses__()}
    records = {each for result in results for each in _records_in(result)} - set(results)
    by_name = {each: each.__name__ for each in sorted(records, key=lambda each: each.__name__)}
    for title, headings in ("Results", results), ("Records", by_name):
        yield from (f"## {title}", "")
        for record, heading in headings.items():
            yield from (f"(json-{record.__name__})=", f"### {heading}", "", *_keys(record), "")


def _records_in(annotation: Any) -> Iterator[type[Record]]:
    is_record = inspect.isclass(annotation) and issubclass(annotation, Record)
    if is_record:
        yield annotation
    for part in _fields(annotation).values() if is_record else get_args(annotation):
        yield from _records_in(part)


def _fields(record: type[Record]) -> dict[str, Any]:
    computed = {key: each.return_type for key, each in record.model_computed_fields.items()}
    return stored_fields(record) | computed


def _keys(record: type[Record]) -> Iterator[str]:
    """Yield what a record is, and a table of its keys with what its docstrings say of them."""
    meanings = {key: each.meaning for key, each in METRICS.items()}
    meanings = meanings if issubclass(record, Recommender) else {}
    for base in reversed(record.__mro__):
        attributes = inspect.cleandoc(base.__doc__ or "").partition("Attributes:")[2]
        meanings |= dict(re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", attributes, re.M))
    yield from (_in_json(_opening(record)), "")
    yield from ("| Key | Type | Meaning |", "|---|---|---|")
    for key, annotation in _fields(record).items():
        held = next(_records_in(annotation), None)
        meaning = meanings.get(key) or (_opening(held).partition("\n")[0] if held else "")
        if key not in _IN_EVERY_RESULT or not issubclass(record, oc.Result | Written):
            yield f"| `{key}` | {_type_of(annotation)} | {_in_json(meaning)} |"


def _opening(record: type[Record]) -> str:
    return inspect.cleandoc(record.__doc__ or "").partition("Attributes:")[0]


def _in_json(docstring: str) -> str:
    """Return a docstring's words on one line of a table, with JSON's name for None."""
    return re.sub(r"\bNone\b", "`null`", " ".join(docstring.split())).replace("|", r"\|")


def _type_of(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return ", ".join(f"`{each}`" for each in parts)
    if origin in (Union, UnionType):
        return " or ".join(map(_type_of, parts))
    if origin is Annotated:
        return _type_of(parts[0])
    if origin in (tuple, list):
        return f"list of {_type_of(parts[0])}"
    if origin is dict:
        return f"object of {_type_of(parts[1])}"
    if inspect.isclass(annotation) and issubclass(annotation, Record):
        return f"[{annotation.__name__}](#json-{annotation.__name__})"
    return "null" if annotation is NoneType else _TYPE_NAMES.get(annotation, "any")


_PAGES = {
    "command-reference": command_reference,
    "python-reference": python_reference,
    "json-reference": json_reference,
}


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
