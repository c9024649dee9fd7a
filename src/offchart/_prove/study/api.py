"""The answers of a listening study: their statistics, and their export."""

import os
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from offchart._base.errors import InputError, check_extra
from offchart._base.source import Source
from offchart._prove.study.answers import read_answers
from offchart._prove.study.folder import MANIFEST, read_manifest
from offchart._prove.study.outcomes import MARGIN, analyze, check_margin
from offchart._prove.study.result import StudyResults
from offchart._tables.output import Columns
from offchart._tables.writing import check_output, extension, to_arrow, write_table

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")


def study_results(
    source: Any,
    *,
    margin: float = MARGIN,
    database: str | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> StudyResults:
    """Compare the arms of a listening study, as Celma & Herrera (2008) do in section 5.2.

    Args:
        source: A study's folder, or a table of `participant,arm,item,familiarity,rating`.
        margin: The loss, in rating points, that still counts as no worse.
        database: The URL that the study was served with, if any.
    """
    check_margin(margin)
    if not (isinstance(source, str | os.PathLike) and Path(source, MANIFEST).exists()):
        return analyze(read_answers(source, sep=sep, encoding=encoding), margin=margin)
    stored = _stored_answers(Path(source), database)
    if not len(stored["rating"]):
        raise InputError(f"The study in {source} has no answers yet.")
    answers = replace(read_answers(to_arrow(stored)), source=Source(os.fspath(source)))
    return analyze(answers, margin=margin)


def export_answers(folder: Path, path: Path, *, database: str | None) -> int:
    """Write a study's answers, and return the number of rows."""
    check_output(path)
    stored = _stored_answers(folder, database)
    write_for_spreadsheet(path, stored)
    return len(stored["rating"])


def write_for_spreadsheet(path: Path, columns: Columns) -> None:
    """Write a table. In delimited text, a quote goes before text that would run as a formula."""
    if extension(path).startswith((".csv", ".tsv")):
        columns = {name: [_inert(cell) for cell in cells] for name, cells in columns.items()}
    write_table(path, columns)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _stored_answers(folder: Path, database: str | None) -> Columns:
    study_id = read_manifest(folder).id
    check_extra("study", "sqlalchemy", "alembic", "psycopg")
    from offchart._prove.study.database import open_database
    from offchart._prove.study.storage import Storage

    with closing(Storage(open_database(folder, database, study_id, create=False))) as storage:
        return {**storage.table()}
