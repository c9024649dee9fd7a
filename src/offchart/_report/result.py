"""The whole answer of a command."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from offchart._base.errors import InputError, check_choice
from offchart._base.files import PathLike, atomic
from offchart._base.notes import is_warning, text_of
from offchart._data.records import SCHEMA_VERSION, InMemory, Provenance, Record, stored_fields
from offchart._data.tables.output import Columns, Tabular
from offchart._report.details import Details
from offchart._report.document import Section, Summary
from offchart._report.tables import TYPESET_SUFFIXES, record_tables, write_typeset

if TYPE_CHECKING:
    import altair


class Result(Record, Tabular):
    """The whole answer of a command. Each subclass fixes `kind` to one word.

    Attributes:
        details: The tables of all items, groups and users. JSON does not hold them.
    """

    schema_version: int = SCHEMA_VERSION
    kind: str
    notes: tuple[str, ...]
    provenance: Provenance
    details: InMemory[Details] = Details()

    # A subclass imports these two when they are called, so the terminal loads no chart library.
    @abstractmethod
    def summary(self) -> Summary:
        """Return the verdict, the findings and the main tables, as plain data."""

    @abstractmethod
    def sections(self) -> Sequence[Section]:
        """Return the body of the report, as plain data."""

    def without_users(self) -> Self:
        """Return the result with no user's id in it, as pages and JSON show it by default."""
        return self.model_copy(update={"details": self.details.without_users()})

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Return the JSON of a version 1 result as version 2 has it. It may change its argument."""
        return stored

    @model_validator(mode="before")
    @classmethod
    def _upgrade_once(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or stored.get("schema_version") != 1:
            return stored
        try:
            return cls._upgrade(deepcopy(stored)) | {"schema_version": SCHEMA_VERSION}
        except (LookupError, TypeError, AttributeError, ArithmeticError, StopIteration) as error:
            raise ValueError(f"a value of version 1 is missing or wrong ({error})") from error

    def __eq__(self, other: object) -> bool:
        """Compare what is stored, so that a result equals the one read back from its JSON."""
        return type(other) is type(self) and all(
            getattr(self, key) == getattr(other, key) for key in stored_fields(type(self))
        )

    def __repr__(self) -> str:
        """Name the fields but not their contents, which would fill many screens."""
        fields = (f"{key}={_outline(getattr(self, key))}" for key in stored_fields(type(self)))
        return f"{type(self).__name__}({', '.join(fields)})"

    __str__ = __repr__

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes that a command prints without being asked."""
        return tuple(text_of(note) for note in self.notes if is_warning(note))

    @property
    def tables(self) -> tuple[str, ...]:
        """The names that `to_pandas`, `to_polars` and `write` take, of the tables with rows."""
        tables = self._tables()
        filled = [name for name, table in tables.items() if any(map(len, table.values()))]
        return tuple(dict.fromkeys([*filled, *self.details.listings()]))

    def to_json(self, *, users: bool = False) -> str:
        """Return the result as `--json` prints it. With `users`, it may hold users' ids."""
        return (self if users else self.without_users()).model_dump_json(indent=2)

    def write(
        self,
        path: PathLike,
        table: str | None = None,
        *,
        columns: Sequence[str] | None = None,
        users: bool = False,
    ) -> None:
        """Write the whole result as `.json`, or one table as `.csv`, `.md`, `.tex` and so on.

        Args:
            table: One of `tables`. By default, the main table.
            columns: The columns to write, in order. By default, all.
            users: Whether the whole result may hold users' ids. A table of users always does.
        """
        from offchart._data.tables.writing import extension, write_table

        suffix = Path(path).suffix.lower()
        if suffix == ".json" and table is None and columns is None:
            with atomic(path) as draft:
                draft.write_text(self.to_json(users=users) + "\n", encoding="utf-8")
            return
        if not (extension(path) or suffix in TYPESET_SUFFIXES):
            raise InputError(
                f"Cannot tell the format of {path}. End it in .json, .csv, .tsv, .parquet, .jsonl, "
                ".xlsx, .md or .tex. For a page, use offchart.report(result).write(path)."
            )
        found = self._columns() if table is None else self._other_table(table)
        if columns is not None:
            names = [columns] if isinstance(columns, str) else list(columns)
            for name in names or [""]:
                check_choice("Each of columns=", name, found)
            found = {name: found[name] for name in names}
        (write_typeset if suffix in TYPESET_SUFFIXES else write_table)(path, found)

    def charts(self) -> "dict[str, altair.Chart | altair.LayerChart]":
        """Return the charts of the report by name, as Altair objects that can be restyled."""
        from offchart._report.figures import by_name, figures_of, styled

        figures = figures_of(self.without_users())
        return {name: styled(figure) for name, figure in by_name(figures).items()}

    def _tables(self) -> dict[str, Columns]:
        """Return the tables by name. A subclass adds those that its records do not make."""
        own = stored_fields(type(self)).items()
        return record_tables(self, {key: kind for key, kind in own if key != "provenance"})

    def _other_table(self, name: str) -> Columns:
        if listing := self.details.listings().get(name):
            return listing.columns()
        if name in (tables := self._tables()):
            return tables[name]
        unstored = name in ("items", "groups", "users") and not self.details.listings()
        why = " JSON does not store it, so a result that was read from JSON has none." * unstored
        raise InputError(
            f'This result has no "{name}" table.{why} It has: {", ".join(self.tables)}.'
        )

    def _repr_html_(self) -> str:
        from offchart._report.html import notebook_summary

        return notebook_summary(self)


def _outline(value: Any) -> str:
    if isinstance(value, Record):
        return f"{type(value).__name__}(...)"
    return f"({len(value):,} in all)" if isinstance(value, tuple) and value else repr(value)
