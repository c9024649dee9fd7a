"""Leave out the rows whose user or item is none: placeholders, totals, and robots over a cap."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import option
from offchart._base.notes import warning
from offchart._base.reading import Reading, listed
from offchart._base.words import counted, sample
from offchart._data.tables.output import Coded

# How programs write an empty cell. Among names, any of these may be one more name.
_NULLS = {"na", "n/a", "#n/a", "<na>", "nan", "none", "null", "(null)", "nil", "undefined"}
_NULLS |= {"(not set)", "(blank)", "-1", "-1.0", "-", "?"}
_ANONYMOUS = {"anonymous", "anon", "guest", "unknown"}
# These are often real ids too, so they must also have far more rows than any other.
_FILLERS = {"0", "0.0", "00000000-0000-0000-0000-000000000000"}
_FILLERS |= {"-" + "9" * n for n in range(1, 13)} | {"9" * n for n in range(6, 13)}
_TOTALS = {"total", "totals", "grand total", "subtotal"}
_SUMS = {"all", "sum"}
_SUSPECTS = _NULLS | _ANONYMOUS | _FILLERS | _TOTALS | _SUMS
_NUMBER, _HAS_DIGIT = re.compile(r"^\d+(\.0)?$"), re.compile(r"\d")
# It takes a few ids to show what ids look like, and more to show how many rows are usual.
_FEW_IDS, _MANY_IDS = 3, 10
_SAMPLE_IDS = 1000


def without_placeholders(
    column: Coded, noun: str, missing: object = None, values: NDArray[Any] | None = None
) -> tuple[Coded, list[str]]:
    """Return a column of users or items with -1 for each id that stands for none, and notes.

    Args:
        missing: The option of that name.
        values: Each row's value, by which a row of totals is known.
    """
    labels, codes, _ = column
    given = {each.lower().removesuffix(".0") for each in listed(missing)}
    given |= {f"{each}.0" for each in given if each.lstrip("-").isdecimal()}
    suspects = given | (_SUSPECTS if missing is None or given else set())
    words = {at: word for at, label in enumerate(labels) if (word := label.lower()) in suspects}
    if not words:
        return column, []
    sizes = np.bincount(codes + 1, minlength=len(labels) + 1)[1:]
    others = np.delete(np.arange(len(labels)), [*words])
    some = labels[others[:: 1 + len(others) // _SAMPLE_IDS]]
    # "U2" and "Blink-182" are names, so items must be plain numbers.
    is_code = (_HAS_DIGIT if noun == "user" else _NUMBER).search
    among_codes = len(some) >= _FEW_IDS and all(map(is_code, some))

    def is_none(at: int, word: str) -> bool:
        if word in given or (among_codes and word not in _FILLERS | _SUMS):
            return True
        if word in _TOTALS | _SUMS and values is not None and len(others) > 1:
            own, rest = np.nansum(values[codes == at]), np.nansum(values[np.isin(codes, others)])
            if np.isclose(own, rest, rtol=0.01):
                return True
        if noun != "user" or word in _SUMS:
            return False
        if not len(others):
            return word in _NULLS
        if word in _TOTALS:
            return bool(len(others) >= _FEW_IDS and sizes[at] > sizes[others].max())
        return bool(len(others) >= _MANY_IDS and _towers(sizes[at], sizes[others], 3, 0.02))

    if not (found := [at for at, word in words.items() if is_none(at, word)]):
        return column, []
    rows = counted(sizes[found].sum(), "row")
    codes = np.where(np.isin(codes, found), np.int32(-1), codes)
    note = f"skipped {rows} whose {noun} was given as missing."
    if unasked := [labels[at] for at in found if words[at] not in given]:
        note = warning(f"skipped {rows} whose {noun} is {sample(unasked)}, which stands for none.")
    return column._replace(codes=codes), [note]


def giant_user_notes(activity: NDArray[Any]) -> list[str]:
    """Return a warning if one user has so many of the pairs that the id may be shared."""
    giant = int(activity.argmax())
    if len(activity) <= _MANY_IDS or not _towers(activity[giant], np.delete(activity, giant), 10):
        return []
    text = (
        f"one user has {activity[giant] / activity.sum():.0%} of the pairs. If that id stands for "
        f"anonymous visitors, give it to {option('missing')}; if for a robot, give "
        f"{option('max_user_items')}."
    )
    return [warning(text)]


def _towers(size: int, others: NDArray[Any], times: int, least_share: float = 0.1) -> bool:
    return bool(size > times * others.max() and size > least_share * others.sum())


def apply_caps(users: Coded, items: Coded, flags: Reading, keep: NDArray[np.bool_]) -> list[str]:
    """Take the rows of users and items that are over their cap out of `keep`, and return notes.

    Both sides are counted before either is left out.
    """
    sides = [
        (users, items, flags.max_user_items, "user", "item"),
        (items, users, flags.max_item_users, "item", "user"),
    ]
    notes, skipped = [], []
    for own, other, cap, noun, other_noun in sides:
        if cap is not None and len(over := _over_cap(own, other, cap, keep)):
            skipped.append(keep & np.isin(own.codes, over))
            examples = f": {sample(sorted(own.labels[over]))}" if noun == "item" else ""
            notes.append(
                f"skipped {counted(np.count_nonzero(skipped[-1]), 'row')} of "
                f"{counted(len(over), noun)} with more than {counted(cap, other_noun)}{examples}."
            )
    for rows in skipped:
        keep &= ~rows
    return notes


def _over_cap(own: Coded, other: Coded, cap: int, keep: NDArray[np.bool_]) -> NDArray[np.intp]:
    # Only those with more rows than the cap can have more distinct pairs, so few rows are sorted.
    suspects = np.flatnonzero(np.bincount(own.codes[keep]) > cap)
    rows = keep & np.isin(own.codes, suspects)
    pairs = np.unique(own.codes[rows].astype(np.int64) * len(other.labels) + other.codes[rows])
    return np.flatnonzero(np.bincount(pairs // len(other.labels)) > cap)
