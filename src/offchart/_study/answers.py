"""A table of `participant,arm,item,familiarity,rating`, from this service or any other."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import text_of, warning
from offchart._base.reading import Reading, Source
from offchart._base.words import counted, sample
from offchart._data.ids import Ids
from offchart._data.inputs.columns import read_table
from offchart._data.tables.output import Coded
from offchart._data.tables.table import OpenTable
from offchart._study.result import Medium

FAMILIARITIES = "unknown", "artist", "song"
UNKNOWN = 0
MOST_ARMS = 20
Scale = tuple[float, float]
USUAL_SCALE = 1.0, 5.0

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
        shared: Whether the answer counts for another arm too, which proposed the same item.
        distinct: How many answers were given, with a shared one counted once.
    """

    participant: NDArray[Any]
    arm: NDArray[Any]
    familiarity: NDArray[Any]
    rating: NDArray[np.float64]
    position: NDArray[np.float64]
    shared: NDArray[np.bool_]
    distinct: int
    scale: Scale
    participant_ids: Ids
    arm_ids: Ids
    medium: Medium = "audio"
    notes: tuple[str, ...] = ()
    source: Source = Source("the answers")

    def unknown_counts(self) -> NDArray[np.intp]:
        """Count the ratings of unknown items, in shape (participants, arms)."""
        counts = np.zeros((len(self.participant_ids), len(self.arm_ids)), np.intp)
        np.add.at(counts, (self.participant, self.arm), self.familiarity == UNKNOWN)
        return counts

    def means(self, values: NDArray[np.float64], used: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Average the used values in shape (participants, arms), with NaN where there are none."""
        shape = len(self.participant_ids), len(self.arm_ids)
        cells = (self.participant * shape[1] + self.arm)[used]
        totals = np.bincount(cells, values[used], shape[0] * shape[1])
        with np.errstate(invalid="ignore"):
            return (totals / np.bincount(cells, minlength=len(totals))).reshape(shape)


def read_answers(
    source: Any, reading: Reading | None = None, *, scale: Scale | None = None, typed: bool = True
) -> Answers:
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
    scale, scale_notes = _check_ratings(table, ratings, scale)
    notes = [*spelling_notes, *scale_notes]

    keep = (people.codes >= 0) & (arms.codes >= 0) & (known >= 0) & ~np.isnan(ratings)
    if not keep.all():
        skipped = counted(int((~keep).sum()), "row")
        notes.append(warning(f"Skipped {skipped} with no participant, arm, familiarity or rating."))
    if (column := table.named("attentive")) is not None:
        failed = np.unique(people.codes[keep & (_levels(table, column, _TRUTH) == 0)])
        keep &= ~np.isin(people.codes, failed)
        if len(failed):
            who = counted(len(failed), "participant")
            notes.append(f"Left out {who} who failed an attention check.")
    rows = np.c_[people.codes, arms.codes, items.codes, known, ratings]
    notes += _drop_copies(keep, rows)
    notes += _second_goes(table, people.codes, keep)

    present, arm = np.unique(arms.codes[keep], return_inverse=True)
    arm_ids, places = Ids.sort(arms.labels[present])
    if not 2 <= len(arm_ids) <= MOST_ARMS:
        named = f" ({sample(arm_ids)})" if len(arm_ids) else ""
        raise InputError(
            f"{table.name} has usable answers for {counted(len(arm_ids), 'arm')}{named}, and a "
            f"comparison takes from 2 to {MOST_ARMS}. "
            + (" ".join(map(text_of, notes)) or "Check the arm column.")
        )
    taking_part, person = np.unique(people.codes[keep], return_inverse=True)
    participant_ids, sorted_people = Ids.sort(people.labels[taking_part])
    shared, distinct = _shared(rows[keep])
    return Answers(
        participant=sorted_people[person],
        arm=places[arm],
        familiarity=known[keep],
        rating=ratings[keep],
        position=_positions(table, len(keep), notes)[keep],
        shared=shared,
        distinct=distinct,
        scale=scale,
        participant_ids=participant_ids,
        arm_ids=arm_ids,
        medium=_medium(table, columns["familiarity"]),
        notes=(*table.notes, *notes),
        source=table.source,
    )


def _positions(table: OpenTable, rows: int, notes: list[str]) -> NDArray[np.float64]:
    """Return the optional column of positions. If it holds anything else, add a note."""
    if (column := table.named("position")) is not None:
        with suppress(InputError):
            positions = table.numbers(column)
            if not (np.abs(positions) > _LARGEST_NUMBER).any():
                return positions
        notes.append(
            warning(f'Ignored the column "{table.names[column]}": it does not hold places.')
        )
    return np.full(rows, np.nan)


def _medium(table: OpenTable, familiarity: int) -> Medium:
    """Tell cards by the export's `medium` column, or by the answers of the card page."""

    def words(column: int | None) -> set[str]:
        return set() if column is None else {each.lower() for each in table.text(column).labels}

    is_cards = words(table.named("medium")) == {"cards"} or words(familiarity) & set(_CARD_WORDS)
    return "cards" if is_cards else "audio"


def _second_goes(table: OpenTable, people: NDArray[Any], keep: NDArray[np.bool_]) -> list[str]:
    column = table.named("second_go")
    if column is None or not (again := keep & (_levels(table, column, _TRUTH) == 1)).any():
        return []
    who = counted(len(np.unique(people[again])), "participant")
    return [
        warning(
            f"Kept {counted(int(again.sum()), 'row')} of {who} on a second go from the same "
            "browser. That may be another person, or someone who had already seen the names."
        )
    ]


def _find_columns(table: OpenTable) -> dict[str, int]:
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
    usual = {
        arms.labels[at].casefold(): at
        for at in sorted(range(len(uses)), key=lambda at: (uses[at], arms.labels[at]))
    }
    codes = np.array([*(usual[label.casefold()] for label in arms.labels), -1], np.int32)
    others = arms.labels[codes[:-1] != np.arange(len(uses))]
    notes = [f"Ignored the letter case of the arm in {sample(others)}."] if len(others) else []
    return Coded(arms.labels, codes[arms.codes]), notes


def _levels(table: OpenTable, column: int, levels: dict[str, int]) -> NDArray[np.int64]:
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


def _check_ratings(
    table: OpenTable, ratings: NDArray[np.float64], scale: Scale | None
) -> tuple[Scale, list[str]]:
    """Return the scale and a note on it, or refuse a rating that is not on it."""
    given = ratings[~np.isnan(ratings)]
    if scale is None and _is_longer_scale(given):
        top = float(given.max())
        note = (
            f"The ratings run from 1 to {top:g}, and not 1 to 5. Differences and the margin are in "
            f"those points. Give {option('scale')} to confirm it."
        )
        return (1, top), [warning(note)]
    low, high = scale or USUAL_SCALE
    outside = np.flatnonzero((ratings < low) | (ratings > high))
    if len(outside):
        others = f", like {len(outside) - 1:,} more" * (len(outside) > 1)
        raise InputError(
            f"{table.where(int(outside[0]))}: the rating {ratings[outside[0]]:g} is outside the "
            f"scale of {low:g} to {high:g}{others}. Correct it, leave it empty if it stands for no "
            f"answer, or give the scale's ends with {option('scale')}."
        )
    return (low, high), []


def _is_longer_scale(ratings: NDArray[np.float64]) -> bool:
    """Tell a scale such as 1 to 10 from a typo, or from a code for no answer such as 0, 9 or 99.

    A longer scale has a quarter of its ratings above 5, on several steps, and skips no two steps.
    """
    above = ratings[ratings > USUAL_SCALE[1]]
    steps = np.unique(np.ceil([USUAL_SCALE[1], *above]))
    is_used = len(steps) > 2 and 4 * len(above) >= len(ratings)
    return bool(is_used and ratings.min() >= USUAL_SCALE[0] and np.diff(steps).max() <= 2)


def _shared(rows: NDArray[Any]) -> tuple[NDArray[np.bool_], int]:
    """Return which rows stand for one answer in several arms, and the number of answers.

    Args:
        rows: Shape (rows, 5): participant, arm, item, familiarity and rating.
    """
    named = np.flatnonzero(rows[:, 2] >= 0)
    own = rows[named]
    _, answer, arms = np.unique(
        own[:, [0, 2, 3, 4]], axis=0, return_inverse=True, return_counts=True
    )
    shared = np.zeros(len(rows), np.bool_)
    # If an item has other answers in other arms, each arm asked for itself, and nothing is shared.
    if len(np.unique(own[:, :3], axis=0)) - len(np.unique(own[:, [0, 2]], axis=0)) > len(own) - len(
        arms
    ):
        return shared, len(rows)
    shared[named] = arms[answer.ravel()] > 1
    return shared, len(rows) - len(own) + len(arms)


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
        notes.append(
            warning(f"Kept {more} to an item that a participant had rated in the same arm.")
        )
    return notes
