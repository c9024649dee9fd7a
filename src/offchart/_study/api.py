"""Run a blind study: serve it, close it, and read its answers. `create.py` makes one."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

from offchart._base.errors import check_extra
from offchart._base.files import PathLike, will_read
from offchart._base.reading import Reading
from offchart._data.arguments import TableLike
from offchart._data.tables.writing import check_output
from offchart._study.answers import read_answers
from offchart._study.export import (
    check_not_own,
    export_columns,
    stored_answers,
    write_for_spreadsheet,
)
from offchart._study.folder import (
    MANIFEST,
    StudyManifest,
    own_files,
    read_manifest,
    read_token,
    set_closed,
)
from offchart._study.outcomes import MARGIN, analyze, check_margin, check_scale
from offchart._study.result import StudyResults
from offchart._study.server import StudyServer

_DATABASE_MODULES = "sqlalchemy", "alembic", "psycopg"
_WEB_MODULES = "fastapi", "uvicorn", "python_multipart", "httpx", "anyascii", "rapidfuzz"


def study_serve(
    folder: PathLike, *, host: str = "127.0.0.1", port: int = 8000, database: str | None = None
) -> StudyServer:
    """Start to serve a study, in the background of this program.

    Args:
        folder: The study's folder.
        host: The address to listen on.
        port: The port. 0 picks a free one.
        database: A postgresql:// URL. The default is an SQLite file in the folder.

    Returns:
        The running server. Use it in a `with` block, or call its `stop`.

    Example:
        >>> arms = {"similar": "similar.csv", "nearest": oc.neighbors("train.csv", k=5)}
        >>> made = oc.study_create("study", cards="cards.csv", network=arms)
        >>> with oc.study_serve("study", port=0) as server:
        ...     print(server.url)  # server.wait() would serve until Ctrl-C
        http://127.0.0.1:.../
    """
    check_extra("study", *_WEB_MODULES, *_DATABASE_MODULES)
    from offchart._study.web import app

    url, run, stop = app.prepare(Path(folder), host=host, port=port, database=database)
    return StudyServer(url, f"{url}admin#{read_token(Path(folder))}", run, stop)


def study_close(folder: PathLike) -> None:
    """Admit nobody new. Those who have consented can still finish and withdraw.

    Args:
        folder: The study's folder. A server that is running on it needs no restart.

    Example:
        >>> arms = {"similar": "similar.csv", "nearest": oc.neighbors("train.csv", k=5)}
        >>> made = oc.study_create("study", cards="cards.csv", network=arms)
        >>> oc.study_close("study")
    """
    set_closed(Path(folder), True)


def study_reopen(folder: PathLike) -> None:
    """Admit new participants to a closed study again.

    Args:
        folder: The study's folder. A server that is running on it needs no restart.

    Example:
        >>> arms = {"similar": "similar.csv", "nearest": oc.neighbors("train.csv", k=5)}
        >>> made = oc.study_create("study", cards="cards.csv", network=arms)
        >>> oc.study_close("study")
        >>> oc.study_reopen("study")
    """
    set_closed(Path(folder), False)


def study_results(
    source: TableLike,
    *,
    margin: float = MARGIN,
    scale: tuple[float, float] | None = None,
    database: str | None = None,
    reading: Reading | None = None,
) -> StudyResults:
    """Compare the arms of a blind study, as Celma & Herrera (2008) do in section 5.2.

    Args:
        source: A study's folder, or a table of `participant,arm,item,familiarity,rating`.
        margin: The loss, in rating points, that still counts as no worse.
        scale: A table's lowest and highest possible rating, if they are not 1 and 5.
        database: The URL that the study was served with, if any.
        reading: How to read a table. Its `sep` and `encoding` apply.

    Returns:
        The verdict, which holds however often it is read, and the paper's tests.

    Example:
        >>> import pandas as pd
        >>> ratings = {"fixed": 5, "plain": 2}
        >>> rows = [(who, arm, "x", "no", ratings[arm]) for who in range(10) for arm in ratings]
        >>> columns = ["participant", "arm", "item", "familiarity", "rating"]
        >>> lead = oc.study_results(pd.DataFrame(rows, columns=columns)).lead
        >>> lead.finding, lead.arm, lead.difference
        ('best', 'fixed', 3.0)
    """
    check_margin(margin)
    check_scale(scale)
    if not (isinstance(source, str | os.PathLike) and Path(source, MANIFEST).exists()):
        return analyze(read_answers(source, reading, scale=scale), margin=margin)
    manifest, stored = _read_stored(Path(source), database)
    answers = stored_answers(stored, manifest, os.fspath(source))
    return analyze(answers, margin=margin, manifest=manifest)


def study_export(folder: PathLike, output: PathLike, *, database: str | None = None) -> int:
    """Write a study's answers, with a row for each rated item and each arm that proposed it.

    Args:
        folder: The study's folder.
        output: The table to write, in the format of its extension.
        database: The URL that the study was served with, if any.

    Returns:
        The number of rows.

    Example:
        >>> arms = {"similar": "similar.csv", "nearest": oc.neighbors("train.csv", k=5)}
        >>> made = oc.study_create("study", cards="cards.csv", network=arms)
        >>> oc.study_serve("study", port=0).stop()
        >>> oc.study_export("study", "answers.csv")
        0
    """
    check_not_own(Path(output), Path(folder))
    check_output(output)
    manifest, stored = _read_stored(Path(folder), database)
    write_for_spreadsheet(Path(output), export_columns(stored, manifest))
    return len(stored["rating"])


def _read_stored(folder: Path, database: str | None) -> tuple[StudyManifest, dict[str, list[Any]]]:
    will_read(*own_files(folder))
    manifest = read_manifest(folder)
    check_extra("study", *_DATABASE_MODULES)
    from offchart._study.database import open_database
    from offchart._study.storage import Storage

    with closing(Storage(open_database(folder, database, manifest.id, create=False))) as storage:
        return manifest, storage.table()
