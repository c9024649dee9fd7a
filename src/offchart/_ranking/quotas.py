"""Quotas: floors and caps on each group's share of all slots, and a cap within each list."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, check_count, check_fraction, option
from offchart._base.notes import warning
from offchart._base.reading import Reading, Source, for_side_table
from offchart._base.words import counted, sample
from offchart._data.arguments import ColumnName, TableLike
from offchart._data.ids import Ids, match
from offchart._data.inputs.columns import ColumnRoles, read_table
from offchart._data.inputs.groups import Grouping, group_items
from offchart._data.inputs.items import ItemTable, ids_in
from offchart._data.sparse import reindex
from offchart._data.tables.table import OpenTable
from offchart._kernels.quotas import Members

Bounds: TypeAlias = Mapping[str, tuple[float | None, float | None]]
# A table with the columns GROUP, min_share and max_share, or those two shares for each group.
QuotaLike: TypeAlias = TableLike | Bounds

_FLOOR_WORDS = "min_share", "min", "minimum", "floor"
_CAP_WORDS = "max_share", "max", "maximum", "cap"
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Quotas:
    """The rules on the groups of some items: those of the item table, or of a recommender.

    Attributes:
        column: What the groups are called.
        shares: Shape (items, groups). Each item's share in each group.
        floors: Shape (groups,). The least share of all slots, 0 for none. `caps` has 1 for none.
        max_per_list: The most items of one group in a list, if there is a limit.
        sources: The files that the rules were read from, by their role in provenance.
    """

    column: str
    item_ids: Ids
    groups: Ids
    shares: csr_array
    floors: NDArray[np.float64]
    caps: NDArray[np.float64]
    max_per_list: int | None = None
    notes: tuple[str, ...] = ()
    sources: dict[str, Source] = field(default_factory=dict)

    @property
    def members(self) -> Members:
        """The groups of each item, as kernels take them."""
        return Members(self.shares.indptr.astype(np.int64), self.shares.indices.astype(np.int32))

    @property
    def bounded(self) -> NDArray[np.bool_]:
        """Whether each group has a floor or a cap."""
        return (self.floors > 0) | (self.caps < 1)

    @property
    def banned(self) -> NDArray[np.bool_]:
        """Whether each item is in a group whose cap is 0."""
        return np.asarray(self.shares @ (self.caps == 0) > 0)

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """The floor and the cap of each group that has one."""
        bounded = np.flatnonzero(self.bounded).tolist()
        return {self.groups[at]: (float(self.floors[at]), float(self.caps[at])) for at in bounded}

    def for_items(self, item_ids: Ids) -> "Quotas":
        """Return the same rules for a recommender's items."""
        names = "the table of items", "the recommender"
        found, notes = match(self.item_ids, item_ids, noun="item", names=names)
        columns = np.arange(len(self.groups), dtype=np.int32)
        shares = reindex(self.shares, found, columns, len(self.groups))
        if loose := int((np.diff(shares.indptr) == 0).sum()):
            text = f'No quota or cap applies to {counted(loose, "item")} with no "{self.column}".'
            notes.append(warning(text))
        return replace(self, item_ids=item_ids, shares=shares, notes=(*self.notes, *notes))


class Grouped(NamedTuple):
    """Items whose groups are known already, in place of the table that they came from."""

    item_ids: Ids
    grouping: Grouping


def read_quotas(
    items: ItemTable | Grouped | None,
    by: ColumnName | None,
    quota: QuotaLike | None,
    max_per_list: int | None,
    reading: Reading | None = None,
) -> Quotas | None:
    """Read those four arguments of a public function, for all items of the table."""
    if quota is None and max_per_list is None:
        return None
    if by is None or items is None:
        raise InputError(
            f"{option('max_per_list' if quota is None else 'quota')} applies to groups of items. "
            f"Give a table of items with {option('items')}, and name its column of sellers, "
            f"artists or genres with {option('cap_by')}."
        )
    if max_per_list is not None:
        check_count("max_per_list", max_per_list)
    sources = {} if isinstance(items, Grouped) else {"items": items.source}
    if quota is None or isinstance(quota, Mapping):
        bounds = quota or {}
    else:
        bounds, sources["quota"] = _read_bounds(quota, by, for_side_table(reading))
    if not isinstance(items, Grouped):
        items = Grouped(ids_in(items), group_items(items, by, ids_in(items), named=bounds))
    item_ids, grouping = items
    floors, caps, notes = _by_group(bounds, grouping)
    groups = grouping.column, item_ids, grouping.ids, grouping.shares
    return Quotas(*groups, floors, caps, max_per_list, tuple(notes), sources)


def _read_bounds(
    source: TableLike, by: ColumnName, reading: Reading | None
) -> tuple[Bounds, Source]:
    table = read_table(source, reading, name="the quotas", headings=(*_FLOOR_WORDS, *_CAP_WORDS))
    columns = table.named(*_FLOOR_WORDS), table.named(*_CAP_WORDS)
    others = [at for at in ColumnRoles(table, "").free if at not in columns]
    if columns == (None, None) or not others:
        raise InputError(
            f"{table.name} needs the header {by},min_share,max_share. It has {table.headings()}."
        )
    key = table.named(str(by))
    names = table.strings(others[0] if key is None else key)
    floors, caps = ([None] * len(names) if at is None else _shares(table, at) for at in columns)
    bounds = {}
    for row, (name, floor, cap) in enumerate(zip(names, floors, caps, strict=True)):
        if name is None and (floor, cap) != (None, None):
            raise InputError(f"{table.where(row)}: the quota names no group.")
        if name in bounds:
            raise InputError(f'{table.where(row)}: "{name}" has two rows. Keep one.')
        if name is not None:
            bounds[name] = floor, cap
    return bounds, table.source


def _shares(table: OpenTable, column: int) -> list[float | None]:
    shares: list[float | None] = []
    for row, cell in enumerate(table.strings(column)):
        try:
            shares.append(None if cell is None else parse_share(table.heading(column), cell))
        except InputError as error:
            raise InputError(f"{table.where(row)}: {error}") from error
    return shares


def parse_share(name: str, text: str) -> float:
    """Read "25%" or "0.25"."""
    try:
        share = float(text.replace(",", ".").removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise InputError(f'{name} is "{text}". Give a share, as 25% or as 0.25.')
    return share


def _by_group(
    bounds: Bounds, grouping: Grouping
) -> tuple[NDArray[np.float64], NDArray[np.float64], list[str]]:
    """Return each group's floor and cap, and a note on the quotas of unknown groups."""
    groups, column = grouping.ids, grouping.column
    floors, caps, unknown = np.zeros(len(groups)), np.ones(len(groups)), []
    any_case = {name.casefold(): at for at, name in enumerate(groups)}
    for (name, pair), at in zip(bounds.items(), grouping.find(bounds), strict=True):
        floor, cap = _checked(name, pair)
        if at >= 0:
            floors[at], caps[at] = max(floor, floors[at]), min(cap, caps[at])
        elif floor > 0:
            raise InputError(
                f'The floor of {percent(floor)} for {column} "{name}" cannot be met: the '
                f"table of items has no such item, so the highest possible share is 0%. Its groups "
                f"are spelled like {sample(groups)}."
            )
        elif near := get_close_matches(str(name).casefold(), any_case, 1, 0.85):
            raise InputError(
                f'No item has the {column} "{name}", so its cap would hold nothing back. Did you '
                f'mean "{groups[any_case[near[0]]]}"? Correct the row, or remove it.'
            )
        else:
            unknown.append(str(name))
    if floors.sum() > 1 + _ROUNDING:
        raise InputError(
            f"The floors of {sample(groups[np.argsort(-floors)[: np.count_nonzero(floors)]], 5)} "
            f"and any others sum to {percent(floors.sum())}, and at most 100% is possible."
        )
    if not unknown:
        return floors, caps, []
    text = f"The table of items has no item of {counted(len(unknown), 'capped group')}"
    return floors, caps, [warning(f"{text}, such as {sample(unknown)}. Check the spelling.")]


def _checked(name: str, pair: object) -> tuple[float, float]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(
            f'The quota of "{name}" must be (min_share, max_share), with None for none.'
        )
    floor, cap = pair[0] or 0.0, 1.0 if pair[1] is None else pair[1]
    check_fraction(f'The min_share of "{name}"', floor)
    check_fraction(f'The max_share of "{name}"', cap)
    if floor > cap:
        raise InputError(
            f'The floor of "{name}", {percent(floor)}, is above its cap, {percent(cap)}.'
        )
    return floor, cap


def percent(share: float) -> str:
    """Write a share with as many digits as a quota may need."""
    return f"{100 * share:.6g}%"
