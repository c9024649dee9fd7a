"""The main job on a simulated music catalogue."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from offchart._audit.api import audit
from offchart._audit.result import Audit
from offchart._base.errors import InputError, check_count, option
from offchart._base.files import PathLike, atomic
from offchart._base.reading import Source
from offchart._data.holdout import split_log
from offchart._data.interactions import Interactions, times_of
from offchart._data.tables.output import Columns, table_of
from offchart._data.tables.writing import check_folder, write_table
from offchart._demo.catalogue import simulate_service
from offchart._demo.served import simulate_served
from offchart._models.models import Models
from offchart._ranking.ranker import Ranker
from offchart._report.api import report

_NOTE = "All of this data is simulated: the listeners, the tracks, the artists and the plays."
_LABEL = "SIMULATED.txt"
_FILES = {
    "plays.csv": "who played what, how often and first when",
    "train.csv": "the first 80% of the plays, by time",
    "test.csv": "the latest 20%",
    "items.csv": "each track's name, artist and genre",
    "cards.csv": "a title, an artist and a line of text for each track, for a study of cards",
    "top200.csv": "each listener's top 200 from user-knn:k=100, fitted on train.csv",
    "similar.csv": "each track's 20 nearest tracks in train.csv",
    "served.csv": "two weeks of a simulated A/B test: each slot that was shown, and its click",
    "offchart.toml": "these files and a budget, declared once for every command that is run here",
}
_JOB = """\
# Every offchart command that is run in this folder reads this file. A key is a flag's long name.
log = "train.csv"
test = "test.csv"
recs = "top200.csv"
items = "items.csv"
max-loss = "2%"

[tune]
family = "chance"

[monitor]
served = "served.csv"
every = "day"
"""


def demo(folder: PathLike = "offchart-demo", *, seed: int = 0) -> Audit:
    """Write simulated files and `report.html` to a folder, to try offchart on.

    Args:
        folder: Where to write. Files that an earlier demo wrote there are replaced.
        seed: The seed of the simulation.

    Returns:
        The audit that the report shows.

    Example:
        >>> oc.demo("trial").data.users
        1000
    """
    check_count("seed", seed, least=0)
    folder = Path(folder)
    _check_free(folder)
    log, items = simulate_service(seed)
    train, test = split_log(log, seed=seed)
    models = Models(train)
    _write_label(folder)
    with atomic(folder / "offchart.toml") as draft:
        draft.write_text(_JOB, encoding="utf-8")
    for name, each in ("plays.csv", log), ("train.csv", train), ("test.csv", test):
        write_table(folder / name, _plays(each))
    write_table(folder / "items.csv", items)
    write_table(folder / "cards.csv", _cards(items))
    model = models.build("user-knn:k=100")
    Ranker(train, model, n=200).lists().write(folder / "top200.csv")
    write_table(folder / "served.csv", simulate_served(Ranker(train, model, n=30), test, seed))
    models.neighbors("items", 20).write(folder / "similar.csv")
    labelled = replace(log, notes=(_NOTE,), source=Source("the simulated music catalogue"))
    result = audit(labelled, items=folder / "items.csv", by="artist", seed=seed)
    report(result).write(folder / "report.html")
    return result


def _check_free(folder: Path) -> None:
    """Refuse to write over files that may be real, since theirs are such common names."""
    check_folder(folder, *_FILES, _LABEL, "report.html")
    # The label lists the files that are the demo's own. An older demo wrote fewer.
    label = folder / _LABEL
    own = label.read_text(encoding="utf-8", errors="replace").split() if label.is_file() else []
    if taken := [name for name in _FILES if (folder / name).exists() and name not in own]:
        raise InputError(
            f"{folder / taken[0]} is there already, and the demo did not write it. "
            f"Choose another folder with {option('folder', '-o')}."
        )


def _write_label(folder: Path) -> None:
    lines = [_NOTE, "`offchart demo` wrote these files, and will write over them.", ""]
    lines += [f"{name:<15}{content}" for name, content in _FILES.items()]
    with atomic(folder / _LABEL) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _plays(log: Interactions) -> Columns:
    columns = table_of(log)
    return {
        "user": columns["user"],
        "item": columns["item"],
        "plays": log.matrix.data.astype(np.int64),
        "timestamp": np.asarray(times_of(log), np.int64),
    }


def _cards(items: Columns) -> Columns:
    texts = [f"A simulated {str(genre).lower()} track." for genre in items["genre"]]
    return {"item": items["item"], "title": items["name"], "artist": items["artist"], "text": texts}
