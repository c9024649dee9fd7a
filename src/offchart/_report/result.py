"""The whole answer of a command."""

# The functions here are the declared way into the private members of the classes here.
# ruff: noqa: SLF001

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import PrivateAttr

from offchart._base.errors import InputError
from offchart._base.files import PathLike, atomic
from offchart._base.notes import is_warning, text_of
from offchart._data.records import SCHEMA_VERSION, Provenance, Record
from offchart._data.tables.output import Columns, Tabular
from offchart._report.details import Details
from offchart._report.kinds import figures_of, summary_of, title_of

if TYPE_CHECKING:
    import altair


class Result(Record, Tabular):
    """The whole answer of a command. Each subclass fixes `kind` to one word."""

    schema_version: int = SCHEMA_VERSION
    kind: str
    notes: tuple[str, ...]
    provenance: Provenance
    _details: Details = PrivateAttr(Details())

    def __eq__(self, other: object) -> bool:
        """Compare what is stored, so that a result equals the one read back from its JSON."""
        return type(other) is type(self) and vars(self) == vars(other)

    def __repr__(self) -> str:
        """Name the fields but not their contents, which would fill many screens."""
        fields = (f"{name}={_outline(getattr(self, name))}" for name in type(self).model_fields)
        return f"{type(self).__name__}({', '.join(fields)})"

    __str__ = __repr__

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes that a command prints without being asked."""
        return tuple(text_of(note) for note in self.notes if is_warning(note))

    def to_json(self) -> str:
        """Return the result as `--json` prints it."""
        return self.model_dump_json(indent=2)

    def write(self, path: PathLike, table: str | None = None) -> None:
        """Write the whole result as `.json`, or a table in any table format.

        Args:
            table: "items", "groups" or "users". By default, the main table.
        """
        if table is not None:
            from offchart._data.tables.writing import write_table

            return write_table(path, self._other_table(table))
        if Path(path).suffix.lower() != ".json":
            return super().write(path)
        with atomic(path) as draft:
            draft.write_text(self.to_json() + "\n", encoding="utf-8")
        return None

    def charts(self) -> "dict[str, altair.Chart | altair.LayerChart]":
        """Return the charts of the report by name, as Altair objects that can be restyled."""
        from offchart._report.figures import by_name, styled

        return {name: styled(figure) for name, figure in by_name(figures_of(self)).items()}

    def _other_table(self, name: str) -> Columns:
        listings = self._details.listings()
        if name in listings:
            return listings[name].columns()
        if not listings:
            raise InputError(
                f'This result has no "{name}" table, only its main one. Tables of items, groups '
                "and users are not stored in JSON, so a result that was read from it has none."
            )
        raise InputError(f'This result has no "{name}" table. It has: {", ".join(listings)}.')

    def _repr_html_(self) -> str:
        from offchart._report.notebook import summary_html

        return summary_html(title_of(self), summary_of(self), self.notes, self._details.listings())


AnyResult = TypeVar("AnyResult", bound=Result)


def with_details(result: AnyResult, details: Details) -> AnyResult:
    """Give a new result its tables of items, groups and users, and return it."""
    result._details = details
    return result


def details_of(result: Result) -> Details:
    """Return a result's tables of items, groups and users."""
    return result._details


def _outline(value: Any) -> str:
    if isinstance(value, Record):
        return f"{type(value).__name__}(...)"
    return f"({len(value):,} in all)" if isinstance(value, tuple) and value else repr(value)
