"""The whole answer of a command."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import WrapValidator

from offchart._base.files import PathLike, atomic
from offchart._base.notes import Note
from offchart._core.records import SCHEMA_VERSION, Provenance, Record
from offchart._tables.output import Tabular

# Pydantic would turn a Note into a bare str, and lose its kind and subject.
StoredNote = Annotated[
    str, WrapValidator(lambda note, check: note if isinstance(note, Note) else check(note))
]


class Result(Record, Tabular):
    """The whole answer of a command. Each subclass fixes `kind` to one word."""

    schema_version: int = SCHEMA_VERSION
    kind: str
    notes: tuple[StoredNote, ...]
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
