"""SPECs: `name` or `name:key=value,...`, as models and fixes are written on the command line."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar, get_args

from pydantic import TypeAdapter, ValidationError

from offchart._base.errors import InputError

T = TypeVar("T")


def parse_spec(text: str, factories: Mapping[str, Callable[..., T]]) -> "partial[T]":
    """Return the named factory with the SPEC's settings, converted by its annotations."""
    name, _, rest = text.partition(":")
    name = name.strip().lower().replace("_", "-")
    if name not in factories:
        raise InputError(f'"{text}" names nothing known. Choose from: {", ".join(factories)}.')
    known = {
        key: parameter
        for key, parameter in inspect.signature(factories[name], eval_str=True).parameters.items()
        if parameter.kind != parameter.POSITIONAL_ONLY
    }
    settings: dict[str, Any] = {}
    # Only a comma before `key=` separates, so a file name may hold one.
    for setting in re.split(r",(?=\s*[\w-]+\s*=)", rest.strip(" ,")) if rest.strip(" ,") else ():
        key, equals, value = (part.strip() for part in setting.partition("="))
        key = key.lower().replace("-", "_")
        if not equals or key not in known or key in settings:
            takes = f"takes {', '.join(known)}, each once, as key=value" if known else "takes none"
            raise InputError(f'"{text}": "{setting}" is not a valid setting. {name} {takes}.')
        settings[key] = _convert(text, key, value, known[key].annotation)
    for key, parameter in known.items():
        if parameter.default is parameter.empty and key not in settings:
            raise InputError(f'"{text}" needs a value for {key}, as in {name}:{key}=0.3.')
    return partial(factories[name], **settings)


def _convert(spec: str, key: str, value: str, kind: Any) -> Any:
    if str in get_args(kind):
        return value
    try:
        return TypeAdapter(kind, config={"arbitrary_types_allowed": True}).validate_python(value)
    except ValidationError as error:
        raise InputError(f'"{spec}": {key} is "{value}". {error.errors()[0]["msg"]}.') from error


def spell_spec(name: str, factory: Callable[..., object], **settings: object) -> str:
    """Return the SPEC of a factory's settings, leaving out those that are at their default."""
    defaults = inspect.signature(factory).parameters
    shown = (
        f"{key}={spell(value)}" for key, value in settings.items() if value != defaults[key].default
    )
    return f"{name}:{','.join(shown)}".removesuffix(":")


def spell(value: object) -> str:
    """Return a setting as a SPEC writes it."""
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if isinstance(value, bool) else str(value)
