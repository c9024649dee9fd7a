"""A table of `participant,arm,item,familiarity,rating`, from this service or any other."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._base.words import counted, sample
from offchart._data.ids import Ids
from offchart._data.inputs.columns import read_table
from offchart._data.tables.columns import Coded
from offchart._data.tables.table import Table
from offchart._study.wording import Medium

FAMILIARITIES = "unknown", "artist", "song"
UNKNOWN = 0
MOST_ARMS = 20

_HEADINGS = {
    "participant": ("participant", "participant_id", "user", "user_id", "subject", "listener"),
    "arm": ("arm", "condition", "method", "algorithm"),
    "item": ("item", "item_id", "track", "track_id", "clip"),
    "familiarity": ("familiarity",),
    "rating": ("rating",),
}
# The names, then the answers as the participant's page words them.
_FAMILIARITY_WORDS = {word: at for at, word in enumerate(FAMILIARITIES)}
_FAMILIARITY_WORDS |= {"no": 0, "artist only": 1, "the artist only": 1, "artist and title": 2}
_CARD_WORDS = {"only who made it": 1, "maker only": 1, "yes, by name": 2, "by name": 2}
_TRUTH = {"false": 0, "no": 0, "0": 0, "true": 1, "yes": 1, "1": 1}
_LARGEST_NUMBER = 1e6


@dataclass(frozen=True)
class Answers:
    """Arrays of shape (answers,).

    Attributes:
        participant: Indexes `participant_ids`, as `arm` does `arm_ids`.
        familiarity: Indexes `FAMILIARITIES`.
        position: The place in the participant's order, or NaN where it is not known.
    """

    participant: NDArray[Any]
    arm: NDArray[Any]
    familiarity: NDArray[Any]
    rating: NDArray[np.float64]
    position: NDArray[np.float64]
    participant_ids: Ids
    arm_ids: Ids
    medium: Medium = "audio"
    notes: tuple[str, ...] = ()
    source: Source = Source("the answers")

    def means(self, values: NDArray[np.float64], used: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Average the used values in shape (participants, arms), with NaN where there are none."""
        shape = len(self.participant_ids), len(self.arm_ids)
        cells = (self.participant * shape[1] + self.arm)[used]
        totals = np.bincount(cells, values[used], shape[0] * shape[1])
        with np.errstate(invalid="ignore"):
            return (totals / np.bincount(cells, minlength=len(totals))).reshape(shape)


def read_answers(source: Any, reading: Reading | None = None, *, typed: bool = True) -> Answers:
    """Read the answers, without those of participants whose `attentive` column is false.

    Args:
        typed: Whether a person may have typed the arms, so that their letter case is ignored.
    """
    words = [word for words in _HEADINGS.values() for word in words]
    table = read_table(source, reading, name="the answers", headings=words)
    columns = _find_columns(table)
    people, items = table.text(columns["participant"]), table.text(columns["item"])
    arms = table.text(columns["arm"])
    arms, spelling_notes = _without_case(arms) if typed else (arms, [])
    known = _levels(table, columns["familiarity"], _FAMILIARITY_WORDS | _CARD_WORDS)
    ratings = table.numbers(columns["rating"])
    notes = [*spelling_notes, *_check_ratings(table, ratings)]

    keep = (people.codes >= 0) & (arms.codes >= 0) & (known >= 0) & ~np.isnan(ratings)
    if not keep.all():
        skipped = counted(int((~keep).sum()), "row")
        notes.append(f"Skipped {skipped} with no participant, arm, familiarity or rating.")
    if (column := table.named("attentive")) is not None:
        failed = np.unique(people.codes[keep & (_levels(table, column, _TRUTH) == 0)])
        keep &= ~np.isin(people.codes, failed)
        if len(failed):
            who = counted(len(failed), "participant")
            notes.append(f"Left out {who} who failed an attention check.")
    notes += _drop_copies(keep, np.c_[people.codes, arms.codes, items.codes, known, ratings])
    notes += _second_goes(table, people.codes, keep)

    present, arm = np.unique(arms.codes[keep], return_inverse=True)
    arm_ids, places = Ids.sort(arms.labels[present])
    if not 2 <= len(arm_ids) <= MOST_ARMS:
        named = f" ({sample(arm_ids)})" if len(arm_ids) else ""
        raise InputError(
            f"{table.name} has usable answers for {counted(len(arm_ids), 'arm')}{named}, and a "
            f"comparison takes from 2 to {MOST_ARMS}. {' '.join(notes) or 'Check the arm column.'}"
        )
    taking_part, person = np.unique(people.codes[keep], return_inverse=True)
    participant_ids, rows = Ids.sort(people.labels[taking_part])
    return Answers(
        participant=rows[person],
        arm=places[arm],
        familiarity=known[keep],
        rating=ratings[keep],
        position=_positions(table, len(keep), notes)[keep],
        participant_ids=participant_ids,
        arm_ids=arm_ids,
        medium=_medium(table, columns["familiarity"]),
        notes=(*table.notes, *notes),
        source=table.source,
    )


def _positions(table: Table, rows: int, notes: list[str]) -> NDArray[np.float64]:
    """Return the optional column of positions. If it holds anything else, add a note."""
    if (column := table.named("position")) is not None:
        with suppress(InputError):
            positions = table.numbers(column)
            if not (np.abs(positions) > _LARGEST_NUMBER).any():
                return positions
        notes.append(f'Ignored the column "{table.names[column]}": it does not hold places.')
    return np.full(rows, np.nan)


def _medium(table: Table, familiarity: int) -> Medium:
    """Tell cards by the export's `medium` column, or by the answers of the card page."""

    def words(column: int | None) -> set[str]:
        return set() if column is None else {each.lower() for each in table.text(column).labels}

    is_cards = words(table.named("medium")) == {"cards"} or words(familiarity) & set(_CARD_WORDS)
    return "cards" if is_cards else "audio"


def _second_goes(table: Table, people: NDArray[Any], keep: NDArray[np.bool_]) -> list[str]:
    column = table.named("second_go")
    if column is None or not (again := keep & (_levels(table, column, _TRUTH) == 1)).any():
        return []
    who = counted(len(np.unique(people[again])), "participant")
    return [
        f"Kept {counted(int(again.sum()), 'row')} of {who} on a second go from the same browser. "
        "That may be another person, or someone who had already seen the names."
    ]


def _find_columns(table: Table) -> dict[str, int]:
    if not table.has_header and len(table.names) == len(_HEADINGS):
        return {name: at for at, name in enumerate(_HEADINGS)}
    found = {name: table.named(*words) for name, words in _HEADINGS.items()}
    if missing := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"{table.name} has no column named {' or '.join(missing)}: it has "
            f"{sample(table.names, 12)}. A table of answers has {', '.join(_HEADINGS)}."
        )
    return {name: column for name, column in found.items() if column is not None}


def _without_case(arms: Coded) -> tuple[Coded, list[str]]:
    """Give arms that differ only in letter case their most common spelling, and say so."""
    uses = np.bincount(arms.codes[arms.codes >= 0], minlength=len(arms.labels))
    usual = {arms.labels[at].casefold(): at for at in np.argsort(uses, kind="stable")}
    codes = np.array([*(usual[label.casefold()] for label in arms.labels), -1], np.int32)
    others = arms.labels[codes[:-1] != np.arange(len(uses))]
    notes = [f"Ignored the letter case of the arm in {sample(others)}."] if len(others) else []
    return Coded(arms.labels, codes[arms.codes]), notes


def _levels(table: Table, column: int, levels: dict[str, int]) -> NDArray[np.int64]:
    """Return the level that each row's word stands for, or -1 where it is empty."""
    cells = table.text(column)
    labels, codes = cells.labels, cells.codes
    found = np.array([*(levels.get(label.strip().lower(), -2) for label in labels), -1])[codes]
    if (found == -2).any():
        row = int(np.argmax(found == -2))
        raise InputError(
            f'{table.where(row)}: "{table.names[column]}" is {sample([labels[codes[row]]])}. '
            f"Make it one of {sample(levels, len(levels))}."
        )
    return np.asarray(found, np.int64)


def _check_ratings(table: Table, ratings: NDArray[np.float64]) -> list[str]:
    outside = (ratings < 1) | (ratings > 5)
    if not outside.any():
        return []
    row = int(np.nanargmax(np.abs(ratings - 3)))
    if abs(ratings[row]) > _LARGEST_NUMBER:
        raise InputError(f"{table.where(row)}: {ratings[row]:g} is too large to be a rating.")
    return [
        f"The usual scale of 1 to 5 does not hold {counted(int(outside.sum()), 'rating')}, such as "
        f"{ratings[row]:g} ({table.where(row)}). Ratings are used as they are."
    ]


def _drop_copies(keep: NDArray[np.bool_], rows: NDArray[Any]) -> list[str]:
    """Clear `keep` for exact copies of a row, and return notes on them and on second answers."""
    named = np.flatnonzero(keep & (rows[:, 2] >= 0))
    distinct, first = np.unique(rows[named], axis=0, return_index=True)
    keep[np.delete(named, first)] = False
    notes = []
    if copies := len(named) - len(distinct):
        notes.append(f"Skipped {counted(copies, 'exact copy', 'exact copies')} of another row.")
    if again := len(distinct) - len(np.unique(distinct[:, :3], axis=0)):
        more = counted(again, "further answer")
        notes.append(f"Kept {more} to an item that a participant had rated in the same arm.")
    return notes
