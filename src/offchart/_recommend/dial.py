"""The discovery dial: each user's own share of a fix's strength. Celma & Herrera (2008), sec. 6."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_fraction, option
from offchart._base.notes import warning
from offchart._base.reading import Reading
from offchart._base.words import counted, sample
from offchart._data.arguments import TableLike
from offchart._data.ids import Ids, match
from offchart._data.inputs.columns import ColumnRoles, read_table
from offchart._data.inputs.headings import KEY, USER
from offchart._data.interactions import activity, popularity
from offchart._fixes.candidates import Top
from offchart._fixes.protocol import Fix
from offchart._fixes.rule import Rule
from offchart._kernels.rows import rows_of, times_vector
from offchart._ranking.ranker import Ranker

STEPS = 20
_DIAL_WORDS = "dial", "discovery", "strength"

Dials = NDArray[np.float64]
# "taste", a table, or each user's dial.
DialLike: TypeAlias = TableLike | Mapping[str, float] | Mapping[int, float]


def dials_of(ranker: Ranker, dial: DialLike, column: str | None, reading: Reading | None) -> Dials:
    """Return the dial of each of a ranker's users, rounded to a twentieth."""
    if isinstance(dial, str) and dial == "taste":
        ids, values, name = ranker.train.user_ids, _tastes(ranker), ranker.train.source.name
    elif isinstance(dial, Mapping):
        for user, value in dial.items():
            check_fraction(f'The dial of "{user}"', value)
        ids, values, name = Ids(dial), np.array(list(dial.values()), np.float64), "the dial"
    else:
        ids, values, name = _read(dial, column, ranker.notes, reading)
    found, notes = match(ids, ranker.user_ids, noun="user", names=(name, "the recommender"))
    dials = np.append(values, np.nan)[found]
    if missing := int(np.isnan(dials).sum()):
        notes.append(warning(f"No dial for {counted(missing, 'user')}: each gets the fix in full."))
    ranker.notes += notes
    return np.where(np.isnan(dials), 1.0, np.rint(dials * STEPS) / STEPS)


def dialed_top(ranker: Ranker, fix: Fix, dials: Dials, depth: int | None = None) -> Top:
    """Return each user's list under their share of a fix, or with `depth` all their candidates."""
    rule = fix.fit(ranker) if fix.ships else None
    top = Top(np.full((len(dials), ranker.n), -1, np.int32), np.zeros((len(dials), ranker.n)))
    for share in np.unique(dials).tolist():
        scaled = rule.changed(dial=share) if isinstance(rule, Rule) else None
        own = (scaled if fix.ships else fix.with_knob(fix.knob * share)) if share else None
        rows = np.flatnonzero(dials == share)
        some = ranker.top(own, rows) if depth is None else ranker.deep_top(own, depth, rows)
        width = some.items.shape[1]
        if width > top.items.shape[1]:
            more = (0, 0), (0, width - top.items.shape[1])
            top = Top(np.pad(top.items, more, constant_values=-1), np.pad(top.scores, more))
        top.items[rows, :width], top.scores[rows, :width] = some
    return top


def _tastes(ranker: Ranker) -> Dials:
    """Return each user's place by the mean listeners of their items: 0 the most, 1 the fewest."""
    log = ranker.train
    listeners = times_vector(rows_of(log.matrix, binary=True), popularity(log).astype(np.float64))
    rarity = -listeners / activity(log)
    ordered = np.sort(rarity)
    places = np.searchsorted(ordered, rarity) + np.searchsorted(ordered, rarity, "right") - 1
    return np.asarray(places / 2 / max(len(rarity) - 1, 1))


def _read(
    source: TableLike, column: str | None, notes: list[str], reading: Reading | None = None
) -> tuple[Ids, Dials, str]:
    table = read_table(source, reading, name="the dial", headings=_DIAL_WORDS)
    at = table.find(column, option("dial_col")) if column else table.named(*_DIAL_WORDS)
    choice = ColumnRoles(table, "")
    choice.need(2)
    free = [each for each in choice.free if each != at]
    users = next(iter(USER.candidates(table, free) or KEY.candidates(table, free) or free), None)
    if users is None or (at is None and len(free) != 2):
        raise InputError(
            f"Cannot tell which column of {table.name} is the dial: {sample(table.names, 12)}. "
            f"It needs users and numbers from 0 to 1. Name the latter with {option('dial_col')}."
        )
    labels, codes, _ = table.text(users)
    values = table.numbers(free[free[0] == users] if at is None else at)
    if (wrong := (values < 0) | (values > 1)).any():
        row = int(wrong.argmax())
        raise InputError(f"{table.where(row)}: the dial is {values[row]:g}. It runs from 0 to 1.")
    given = np.flatnonzero((codes >= 0) & ~np.isnan(values))
    dials = np.full(len(labels), np.nan)
    dials[codes[given]] = values[given]
    if (clash := dials[codes[given]] != values[given]).any():
        row = int(given[clash.argmax()])
        raise InputError(f"{table.where(row)}: this user has two dials. Keep one.")
    notes += table.notes
    return Ids(labels), dials, table.name
