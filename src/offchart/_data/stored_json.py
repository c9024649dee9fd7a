"""Read a stored result."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from offchart._base.errors import InputError, check_version
from offchart._base.files import PathLike
from offchart._base.reading import Source
from offchart._data.records import SCHEMA_VERSION, Record, stored_fields

AnyRecord = TypeVar("AnyRecord", bound=Record)

_LARGEST_RESULTS = 200_000_000


def load_result(path: PathLike, *classes: type[AnyRecord]) -> tuple[AnyRecord, Source]:
    """Read a result of one of these classes, upgraded to today's version."""
    stored, source = _read_json(path)
    kinds = {each.model_fields["kind"].default: each for each in classes}
    kind = str(stored.get("kind"))
    if kind not in kinds:
        raise InputError(
            f'{path} is a result of "{kind}". Give a result of {" or ".join(sorted(kinds))}.'
        )
    in_memory = kinds[kind].model_fields.keys() - stored_fields(kinds[kind]).keys()
    with naming_damage(path):
        kept = {key: value for key, value in stored.items() if key not in in_memory}
        return kinds[kind].model_validate(kept), source


def _read_json(path: PathLike) -> tuple[dict[str, Any], Source]:
    """Read what `--json` printed or `write` saved, in a format version that this release knows."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(_LARGEST_RESULTS + 1)
        if len(content) > _LARGEST_RESULTS:
            raise InputError(f"{path} is over 200 MB, which is too large to be a result.")
        stored = json.loads(content)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON as --json prints it: {error}.") from error
    stored = stored if isinstance(stored, dict) else {}
    check_version(str(path), stored.get("schema_version"), SCHEMA_VERSION)
    return stored, Source(str(path), sha256(content).hexdigest())


@contextmanager
def naming_damage(name: object) -> Iterator[None]:
    """Turn a failure to validate a stored result into an error that says where it is damaged."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        where = f" at {'.'.join(map(str, first['loc']))}" if first["loc"] else ""
        raise InputError(f"{name} is damaged{where}: {first['msg']}.") from error
