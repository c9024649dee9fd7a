"""A study's stored answers, as a table and as results."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from offchart._base.errors import InputError
from offchart._base.reading import Source
from offchart._data.tables.output import Columns
from offchart._data.tables.writing import extension, to_arrow, write_table
from offchart._study.answers import Answers, read_answers
from offchart._study.folder import MEDIA, StudyManifest, own_files

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")


def export_columns(stored: dict[str, list[Any]], manifest: StudyManifest) -> Columns:
    """Return the export's table, given the database's."""
    columns = stored | {"medium": [manifest.medium] * len(stored["rating"])}
    return {
        name: cells for name, cells in columns.items() if manifest.prolific or name != "prolific_id"
    }


def stored_answers(stored: dict[str, list[Any]], manifest: StudyManifest, name: str) -> Answers:
    """Return the database's table as answers to analyse. `name` is what results call the study."""
    if not stored["rating"]:
        raise InputError(f"The study in {name} has no answers yet.")
    table = to_arrow(export_columns(stored, manifest))
    answers = read_answers(table, typed=False)
    return replace(answers, source=Source(name))


def check_not_own(path: Path, folder: Path) -> None:
    """Refuse to write over a file that the study needs, by whatever name or link."""
    target = Path(os.path.realpath(path))
    is_own = any(
        target.samefile(own) if target.exists() and own.exists() else target == own.resolve()
        for own in own_files(folder)
    )
    if is_own or target.is_relative_to((folder / MEDIA).resolve()):
        raise InputError(
            f"{path} is one of the study's own files, and would be lost. Write somewhere else."
        )


def write_for_spreadsheet(path: Path, columns: Columns) -> None:
    """Write a table. In delimited text, a quote goes before text that would run as a formula."""
    if extension(path).startswith((".csv", ".tsv")):
        columns = {name: [_inert(cell) for cell in cells] for name, cells in columns.items()}
    write_table(path, columns)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
