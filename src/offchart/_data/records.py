"""Frozen data that is stored as JSON, and the provenance that says how it was made."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, JsonValue
from pydantic_core import core_schema

from offchart._base.reading import Source, given_options
from offchart._base.version import __version__
from offchart._data.tables.output import Columns

SCHEMA_VERSION = 2

_T = TypeVar("_T")
# A field that is neither checked nor stored, such as an array or a policy. It needs a default.
InMemory = Annotated[
    _T, GetPydanticSchema(lambda *_: core_schema.any_schema()), Field(exclude=True, repr=False)
]


class Record(BaseModel):
    """Frozen data. Shares are fractions; an undefined value is None, never NaN."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def stored_fields(record: type[Record]) -> dict[str, Any]:
    """Return the type of each field that a record's JSON holds."""
    return {key: each.annotation for key, each in record.model_fields.items() if not each.exclude}


class Input(Record):
    """One input of a result, and the options that it was read with."""

    name: str
    sha256: str | None
    reading: dict[str, str | int | float] = Field(default_factory=dict)


class Provenance(Record):
    """What is needed to get the same result again."""

    version: str
    seed: int | None
    settings: dict[str, JsonValue]
    inputs: dict[str, Input]


def provenance(inputs: Mapping[str, Source], *, seed: int | None, **settings: Any) -> Provenance:
    """Record this version, the inputs by their role, and the settings."""
    files = {
        role: Input(name=each.name, sha256=each.sha256, reading=given_options(each.reading))
        for role, each in inputs.items()
    }
    return Provenance(version=__version__, seed=seed, settings=settings, inputs=files)


def columns_of(records: Sequence[Record]) -> Columns:
    """Return the plain fields of records as a table with one row a record."""
    rows = [record.model_dump() for record in records]
    nested = {key for row in rows for key in row if isinstance(row[key], dict | list | tuple)}
    return {
        key: [row[key] for row in rows] for key in (rows[0] if rows else ()) if key not in nested
    }


class Written(Record):
    """What all such commands print."""

    schema_version: int = SCHEMA_VERSION
    kind: str
    notes: tuple[str, ...]
    provenance: Provenance


class WrittenLists(Written):
    """From `recommend` and `audience`: the file, its rows, and the distinct users and items."""

    output: str
    rows: int
    users: int
    items: int


class WrittenNetwork(Written):
    """From `audio similar`."""

    kind: str = "audio"
    output: str
    nodes: int
    edges: int


class WrittenSplit(Written):
    """What `write_split` wrote: the path of each file, and its number of rows."""

    kind: str = "split"
    train: str
    train_rows: int
    test: str
    test_rows: int
