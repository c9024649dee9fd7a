"""What all results share: a format version, notes, provenance, and a main table."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue

from offchart._base.files import PathLike, atomic
from offchart._base.source import Source
from offchart._base.version import __version__
from offchart._tables.output import Columns, Tabular

SCHEMA_VERSION = 1


class Record(BaseModel):
    """Frozen data. Shares are fractions; an undefined value is None, never NaN."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Input(Record):
    """One input of a result."""

    name: str
    sha256: str | None


class Provenance(Record):
    """What is needed to get the same result again."""

    version: str
    seed: int | None
    settings: dict[str, JsonValue]
    inputs: dict[str, Input]


def provenance(inputs: Mapping[str, Source], *, seed: int | None, **settings: Any) -> Provenance:
    """Record this version, the inputs by their role, and the settings."""
    files = {role: Input(name=each.name, sha256=each.sha256) for role, each in inputs.items()}
    return Provenance(version=__version__, seed=seed, settings=settings, inputs=files)


def distinct(*notes: Iterable[str]) -> tuple[str, ...]:
    """Join lists of notes, keeping the first of any that repeat."""
    return tuple(dict.fromkeys(note for some in notes for note in some))


class Result(Record, Tabular):
    """The whole answer of a command. Each subclass fixes `kind` to one word."""

    schema_version: int = SCHEMA_VERSION
    kind: str
    notes: tuple[str, ...]
    provenance: Provenance

    def __repr__(self) -> str:
        """Name the fields but not their contents, which would fill many screens."""
        fields = (f"{name}={_outline(getattr(self, name))}" for name in type(self).model_fields)
        return f"{type(self).__name__}({', '.join(fields)})"

    __str__ = __repr__

    def to_json(self) -> str:
        """Return the result as `--json` prints it."""
        return self.model_dump_json(indent=2)

    def write(self, path: PathLike) -> None:
        """Write the whole result as `.json`, or its main table in any table format."""
        if Path(path).suffix.lower() != ".json":
            return super().write(path)
        with atomic(path) as draft:
            draft.write_text(self.to_json() + "\n", encoding="utf-8")
        return None


def _outline(value: Any) -> str:
    if isinstance(value, Record):
        return f"{type(value).__name__}(...)"
    return f"({len(value):,} in all)" if isinstance(value, tuple) and value else repr(value)


def columns_of(records: Sequence[Record]) -> Columns:
    """Return the plain fields of records as a table with one row a record."""
    rows = [record.model_dump() for record in records]
    nested = {key for row in rows for key in row if isinstance(row[key], dict | list | tuple)}
    return {
        key: [row[key] for row in rows] for key in (rows[0] if rows else ()) if key not in nested
    }
