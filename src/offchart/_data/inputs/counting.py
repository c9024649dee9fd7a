"""The one place that decides which rows are interactions, in a log and in a test set alike.

A row that shows no interest is none: a click of 0, an impression, a dislike, a value of 0. Nor is
a pair that has only returns. A poor rating is an interaction, since the user has had the item, but
`hits_only` takes it out of a test set.
"""

import re
from math import ceil
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import remark, warning
from offchart._base.reading import Reading, listed
from offchart._base.words import counted, sample
from offchart._data.inputs.columns import ColumnRoles, check_finite
from offchart._data.inputs.headings import AMOUNT, RATING
from offchart._data.interactions import Traits, least_hit
from offchart._data.tables.layout import words_of
from offchart._data.tables.table import plain_name

_NO_INTEREST = re.compile(
    r"\b(impress(ions?|ed)|shown|expos(ure|ed)|served|no ?click|not ?(clicked|interested)|"
    r"dis ?like[ds]?|hated?|thumbs? ?down|down ?voted?|vote ?down|swipe ?left|skip(s|ped)?|"
    r"un(like|follow|favou?rite|save|subscribe)e?d?|remove(d|fromcart)?|delete[d]?|dismiss(ed)?|"
    r"hide|hidden|block(ed)?|ban(ned)?|reject(ed)?|return(s|ed)?|refund(s|ed)?|cancel\w*)\b|^down$"
)
_INTEREST = re.compile(
    r"\b(view|click|cart|purchase|buy|like|play|listen|watch|save|share|up)(s|d|ed)?\b"
)
_MOST_KINDS_SHOWN = 8
_SCALES = 2, 3, 5, 10, 20, 100
# A few ratings out of 10 may end at these too.
_RARE_SCALES = 6, 7
# Counts thin out toward their largest value. Ratings do not: many give the top mark.
_LEAST_AT_THE_TOP, _LEAST_ROWS = 0.02, 50
_SAMPLE_ROWS = 100_000


class Counted(NamedTuple):
    """What the rules made of a log's rows.

    Attributes:
        values: Shape (rows,), or None if each row counts as 1.
        idle: Shape (rows,). The rows that show no interest, or None if all show some.
    """

    values: NDArray[Any] | None
    idle: NDArray[np.bool_] | None
    traits: Traits
    notes: list[str]


def count_rows(
    roles: ColumnRoles,
    reading: Reading,
    values: NDArray[Any] | None,
    keep: NDArray[np.bool_],
    *,
    is_test: bool,
) -> Counted:
    """Apply the rules. Rows that the user's own options leave out are taken out of `keep`."""
    table, notes, idle = roles.table, [], np.zeros(len(keep), bool)
    value, click = roles.taken.get("value"), roles.taken.get("click")
    if "event" in roles.taken:
        notes += _choose_events(roles, listed(reading.events), keep, idle, is_test=is_test)

    def leave_out(rows: NDArray[np.bool_], why: str) -> None:
        if found := np.count_nonzero(rows & keep & ~idle):
            idle[rows] = True
            advice = f" To keep them, give {option('min_value')} 0." * (reading.min_value is None)
            notes.append(warning(f"left out {counted(found, 'row')} {why}.{advice}", table.name))

    clicks = None if click is None or click == value else _clicks(roles, click)
    keeps_zeros = reading.min_value is not None and reading.min_value <= 0
    if click is not None and clicks is not None and not keeps_zeros:
        leave_out(~(clicks > 0), f"with no click in {table.heading(click)}")
    traits = Traits(has_values=values is not None or "price" in roles.taken)
    if value is not None and values is not None:
        heading, empty = table.heading(value), np.isnan(values)
        check_finite(table, value, values)
        least = 1 if reading.min_value is None and "relevance" in roles.taken else reading.min_value
        if least is None and click != value and "price" not in roles.taken:
            traits = _as_ratings(roles, values, keep & ~empty, traits)
        if blank := np.count_nonzero(empty & keep):
            # An item that was had and not rated is a hit, as in a log with no ratings.
            unrated = traits.top_rating and ceil(least_hit(traits.top_rating))
            values[empty] = fill = unrated or int(click != value)
            text = f"{heading} is empty in {counted(blank, 'row')}, taken as {fill}."
            notes.append((warning if fill else remark)(text, table.name))
        if least is not None:
            if low := np.count_nonzero((values < least) & keep):
                text = f"skipped {counted(low, 'row')} with {heading} below {least:g}."
                notes.append(remark(text, table.name))
            keep &= values >= least
        elif click == value:
            leave_out(values <= 0, f"with no click in {heading}")
        elif traits.top_rating is None:
            leave_out(values == 0, f"in which {heading} is 0")
    if "price" in roles.taken:
        values = _times_price(roles, values, keep & ~idle)
    nets = reading.min_value is None and values is not None
    return Counted(values, idle if idle.any() else None, traits._replace(nets_returns=nets), notes)


def _clicks(roles: ColumnRoles, column: int) -> NDArray[np.float64] | None:
    try:
        clicks = roles.table.numbers(column)
    except InputError:  # a label may be any text
        clicks = None
    if clicks is None or np.isnan(clicks).all():
        del roles.taken["click"]
        return None
    return clicks


def _choose_events(
    roles: ColumnRoles,
    wanted: tuple[str, ...],
    keep: NDArray[np.bool_],
    idle: NDArray[np.bool_],
    *,
    is_test: bool,
) -> list[str]:
    """Mark the rows of the kinds that do not count, and say how many each kind has."""
    table, column = roles.table, roles.taken["event"]
    labels, codes, _ = table.text(column, any_length=True)
    sizes = np.bincount(codes[keep] + 1, minlength=len(labels) + 1)[1:]
    order = [at for at in np.argsort(-sizes, kind="stable").tolist() if sizes[at]]
    kinds, chosen = [*map(_kind, labels)], {*map(_kind, wanted)}
    # A short test set may well lack a rare kind.
    if (absent := [each for each in wanted if _kind(each) not in kinds]) and not is_test:
        raise InputError(
            f"{table.name}: no row has {sample(absent)} in {table.heading(column)}. Choose "
            f"{option('events')} from {sample(labels[order], 20)}."
        )
    if wanted:
        counts = np.array([kind in chosen for kind in kinds] + [False])
        keep &= counts[codes]
    else:
        counts = np.array([not shows_no_interest(each) for each in labels] + [True])
        idle |= ~counts[codes]
    sides = {"counted": [at for at in order if counts[at]]}
    sides["left out"] = [at for at in order if not counts[at]]
    said = [
        f"{verb} "
        + ", ".join(f"{sizes[at]:,} {sample([labels[at]])}" for at in side[:_MOST_KINDS_SHOWN])
        + ", ..." * (len(side) > _MOST_KINDS_SHOWN)
        for verb, side in sides.items()
        if side
    ]
    text = f"of the rows in {table.heading(column)}, {'; '.join(said)}."
    if wanted or (len(order) < 2 and not sides["left out"]):
        return [remark(text, table.name)] if order else []
    return [warning(f"{text} Choose other kinds with {option('events')}.", table.name)]


def are_events(cells: list[str]) -> bool:
    """Return whether most of some cells are usual kinds of event, such as "add_to_cart"."""
    spaced = [*map(_spaced, filter(None, cells))]
    usual = [cell for cell in spaced if _INTEREST.search(cell) or _NO_INTEREST.search(cell)]
    return len(usual) > 0.8 * len(spaced)


def shows_no_interest(label: str) -> bool:
    """Return whether a kind of event, or a heading, is one such as "skipped" or "dislike"."""
    return bool(_NO_INTEREST.search(_spaced(label)))


def _spaced(label: str) -> str:
    return " ".join(words_of(normalize("NFKC", label))).lower()


def _kind(label: str) -> str:
    """Return a kind of event without its case and punctuation, but with a number's sign."""
    label = normalize("NFKC", label).removesuffix(".0")
    return label if label.lstrip("-").isdecimal() else plain_name(label) or label


def _as_ratings(
    roles: ColumnRoles, values: NDArray[Any], rows: NDArray[np.bool_], traits: Traits
) -> Traits:
    """Add the top of the scale, if a column's heading or the spread of its values shows ratings."""
    table, column = roles.table, roles.taken["value"]
    heading = plain_name(table.names[column])
    headed = RATING.is_mentioned(table.names[column]) or heading in RATING.headings
    headed = headed and not heading.endswith("count")
    # A matrix that was turned into rows has "value" for a heading, whatever it holds.
    if not (headed or table.roles) and heading in AMOUNT.headings:
        return traits
    traits = traits._replace(may_be_ratings=True)
    low, high = values.min(where=rows, initial=np.inf), values.max(where=rows, initial=-np.inf)
    # On a scale around 0, the sign tells. Below a longer scale, -1 marks a missing rating.
    if low < (-1 if high > 3 else 0) or low >= high or not 1 < high <= _SCALES[-1]:
        return traits
    top = next(scale for scale in _SCALES if high <= scale)
    step = 1 + len(values) // _SAMPLE_ROWS
    some = values[::step][rows[::step]]
    if headed:  # some libraries call any value a rating, plays too
        is_scale = not _are_counts(some) if top <= 10 else np.median(some) > high / 3
        top = int(high) if high in _RARE_SCALES and len(some) >= _LEAST_ROWS else top
    else:
        is_scale = high in (5, 10) and len(some) >= _LEAST_ROWS and not (2 * some % 1).any()
        is_scale = is_scale and np.mean(some == high) >= max(_LEAST_AT_THE_TOP, 5 / len(some))
    return traits._replace(top_rating=top) if is_scale else traits


def _are_counts(values: NDArray[Any]) -> bool:
    """Return whether most values are 1, and fewer and fewer are 2, 3 and more."""
    ones, twos, threes, fours = (np.count_nonzero(values == each) for each in (1, 2, 3, 4))
    thin_out = ones > 2 * twos and twos > threes > fours and values.max() > 3
    has_no_top = np.mean(values == values.max()) < _LEAST_AT_THE_TOP
    return bool(len(values) >= _LEAST_ROWS and 2 * ones > len(values) and thin_out and has_no_top)


def _times_price(
    roles: ColumnRoles, values: NDArray[Any] | None, rows: NDArray[np.bool_]
) -> NDArray[np.float64]:
    table, column = roles.table, roles.taken["price"]
    advice = f"Fix it or choose another column with {option('price_col')}."
    prices = table.numbers(column, advice=advice)
    if (empty := np.isnan(prices) & rows).any():
        raise InputError(
            f"{table.where(int(empty.argmax()))}: {table.heading(column)} is empty. {advice}"
        )
    check_finite(table, column, prices)
    if values is None:
        return prices
    # A refund is written with a negative quantity, a negative price, or both.
    amounts = np.copysign(values * prices, np.minimum(values, prices))
    check_finite(table, column, amounts)
    return np.asarray(amounts)
