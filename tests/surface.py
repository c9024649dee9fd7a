"""Everything that users may rely on, one line each. `python -m tests.surface` stores it."""

import dataclasses
import inspect
from pathlib import Path

from typer.main import get_command

import offchart as oc
from offchart._cli.app import app
from offchart._data.records import Written
from offchart._fixes.protocol import Fix
from offchart._report.result import Result
from offchart._stored import KINDS
from offchart._study.web import admin, joining, listening

SNAPSHOT = Path(__file__).with_name("surface.txt")


def commands(command=None, name="offchart"):
    """Yield each command and group with its full name."""
    command = command or get_command(app)
    yield name, command
    for word, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{name} {word}")


def _command_line():
    for name, command in commands():
        yield f"command {name}"
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            words = [f"argument {arguments.index(each) + 1}"] if each in arguments else each.opts
            default = "required" if each.required else f"default {each.default!r}"
            yield from (f"command {name} {word}: {default}" for word in words)


def _parameters(name, function):
    yield f"python {name}()"
    parameters = inspect.signature(function).parameters.values()
    for at, each in enumerate(each for each in parameters if each.name != "self"):
        place = "keyword" if each.kind == each.KEYWORD_ONLY else f"{each.kind.name.lower()} {at}"
        default = "required" if each.default is each.empty else f"default {each.default!r}"
        yield f"python {name}({each.name}): {place}, {default}"


def _members(name, kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    ours = [base for base in kind.__mro__ if base.__module__.startswith("offchart")]
    members = {each.name for each in fields} | {member for base in ours for member in vars(base)}
    members |= {key for key, each in getattr(kind, "model_fields", {}).items() if each.exclude}
    for member in members - {"model_config"}:
        if member.startswith("_"):
            continue
        if inspect.isfunction(getattr(kind, member, None)):
            yield from _parameters(f"{name}.{member}", getattr(kind, member))
        else:
            yield f"python {name}.{member}"


def _python():
    for name in oc.__all__:
        value = getattr(oc, name)
        if not inspect.isclass(value):
            yield from _parameters(name, value)
            continue
        yield f"python {name}"
        yield from _members(name, value)
        # Users construct only the fixes. Functions make everything else.
        if issubclass(value, Fix) and value not in (oc.Policy, Fix):
            yield from _parameters(name, value)
    yield from _members("<result>", Result)


def _keys(path, schema, definitions):
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if "properties" in schema:
        yield f"json {path}: {' '.join(sorted(schema['properties']))}"
    for key, child in schema.get("properties", {}).items():
        yield from _keys(f"{path}.{key}", child, definitions)
    for child in [*schema.get("anyOf", ()), *schema.get("prefixItems", ())]:
        yield from _keys(path, child, definitions)
    for part, mark in ("items", "[]"), ("additionalProperties", ".*"):
        if isinstance(schema.get(part), dict):
            yield from _keys(path + mark, schema[part], definitions)


def _json():
    for kind in KINDS:
        schema = KINDS[kind].model_json_schema(mode="serialization")
        yield from _keys(kind, schema, schema.get("$defs", {}))
    for record in Written.__subclasses__():
        schema = record.model_json_schema(mode="serialization")
        yield from _keys(record.__name__, schema, schema["$defs"])


def _routes():
    for route in [*joining.router.routes, *listening.router.routes, *admin.router.routes]:
        yield from (f"route {method} {route.path}" for method in route.methods)


def surface():
    return sorted({*_command_line(), *_python(), *_json(), *_routes()})


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(surface()) + "\n")
