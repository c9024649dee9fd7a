"""A result's listings, packed for the page's search and cut to fit if they must be."""

import base64
import gzip
import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.inputs.items import ItemTable, ids_in
from offchart._data.tables.output import Coded
from offchart._report.details import Details, Field, ItemLists, Listing

_LONGEST_LIST = 20
_DIGITS = 6


class Lookup(NamedTuple):
    """The listings as gzipped JSON in Base64, their nouns, and sentences on what was left out."""

    data: str
    nouns: list[str]
    cuts: list[str]


class _ListingLimits(NamedTuple):
    """The most rows of one listing, and the most entries in all of its lists of items."""

    rows: int
    list_entries: int


class _KeptRows(NamedTuple):
    listing: Listing
    rows: NDArray[np.intp]
    lists: list[ItemLists]


# With more than this, a page would be slow to open even if it were small enough.
_MOST = _ListingLimits(rows=500_000, list_entries=600_000)
_FEW_ENTRIES = 30_000


def pack(details: Details, *, most_bytes: int) -> Lookup | None:
    """Return the look-up of a page, or None if there is nothing to look up.

    To fit, the least prominent items first lose their neighbours, and then their rows.
    """
    if not (details.users and details.users.lists):
        details = replace(details, users=None)
    if not details.listings():
        return None
    if (items := details.items) and items.deferred_lists:
        all_lists = [*items.lists, items.deferred_lists()]
        details = replace(details, items=replace(items, lists=all_lists))
    if details.items and details.item_table:
        details = replace(details, items=_with_unused(details.items, details.item_table))
    orders = {name: _by_prominence(listing) for name, listing in details.listings().items()}
    limits = _MOST
    while True:
        kept = _keep(details, orders, limits)
        tables = [_table(each, kept.get("items")) for each in kept.values()]
        text = json.dumps(tables, separators=(",", ":"), allow_nan=False)
        data = base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()
        if len(data) <= most_bytes or not any(limits):
            cuts = [cut for name, each in kept.items() for cut in _cuts(name, each)]
            nouns = [
                f"sampled {each.listing.noun}" if name == "users" else each.listing.noun
                for name, each in kept.items()
            ]
            return Lookup(data, nouns, cuts)
        limits = _tighter(limits, kept, 0.93 * most_bytes / len(data))


def _with_unused(items: Listing, table: ItemTable) -> Listing:
    """Add a row for each item of the table that has no interactions. Its counts are 0."""
    known = ids_in(table)
    unused = known[np.flatnonzero(items.ids.find(known) < 0)]
    if not len(unused):
        return items

    def longer(field: Field) -> Field:
        if isinstance(field.values, Coded):
            codes = np.append(field.values.codes, np.full(len(unused), -1))
            return replace(field, values=field.values._replace(codes=codes))
        nothing = np.full(len(unused), 0 if field.format == "count" else np.nan)
        return replace(field, values=np.append(field.values, nothing))

    return replace(
        items,
        ids=Ids([*items.ids, *unused]),
        names=[*(items.names or items.ids), *table.names_for(unused)],
        fields=list(map(longer, items.fields)),
    )


def _tighter(limits: _ListingLimits, kept: dict[str, _KeptRows], share: float) -> _ListingLimits:
    entries = max(sum(lists.items.size for lists in each.lists) for each in kept.values())
    if entries > _FEW_ENTRIES:
        return limits._replace(list_entries=_FEW_ENTRIES)
    rows = int(share * min(limits.rows, max(len(each.rows) for each in kept.values())))
    # Each entry of a list may bring its item's row along, so lists must not crowd out the rest.
    return _ListingLimits(rows, min(limits.list_entries, _FEW_ENTRIES, rows // 5))


def _by_prominence(listing: Listing) -> NDArray[np.intp]:
    """Order the rows by their greatest share of any count, such as popularity or slots."""
    prominence = np.zeros(len(listing.ids))
    for field in listing.fields:
        if field.format == "count" and not isinstance(field.values, Coded):
            sizes = np.abs(np.nan_to_num(field.values))
            prominence = np.maximum(prominence, sizes / (sizes.sum() or 1))
    return np.argsort(-prominence, kind="stable")


def _keep(
    details: Details, orders: dict[str, NDArray[np.intp]], limits: _ListingLimits
) -> dict[str, _KeptRows]:
    kept = {}
    for name, listing in details.listings().items():
        rows = orders[name][: limits.rows]
        entries = limits.list_entries // max(len(listing.lists), 1)
        lists = [_first_lists(each, orders[name], entries) for each in listing.lists]
        with_lists = [each.rows for each in lists]
        rows = _union(with_lists if name == "users" else [rows, *with_lists])
        kept[name] = _KeptRows(listing, rows, lists)
    if items := kept.get("items"):  # an item on a list needs its row, which holds its name
        listed = [lists.items[lists.items >= 0] for each in kept.values() for lists in each.lists]
        kept["items"] = items._replace(rows=_union([items.rows, *listed]))
    return kept


def _union(rows: list[NDArray[Any]]) -> NDArray[np.intp]:
    return np.flatnonzero(np.bincount(np.concatenate(rows)))


def _first_lists(lists: ItemLists, order: NDArray[np.intp], entries: int) -> ItemLists:
    items = lists.items[:, :_LONGEST_LIST]
    by_prominence = np.argsort(np.argsort(order)[lists.rows])
    first = np.sort(by_prominence[: entries // max(items.shape[1], 1)])
    return ItemLists(lists.heading, lists.rows[first], items[first])


def _table(kept: _KeptRows, items: _KeptRows | None) -> dict[str, Any]:
    listing, rows = kept.listing, kept.rows
    ids = listing.ids.labels[rows].tolist()
    names = ids if listing.names is None else [listing.names[row] for row in rows.tolist()]
    item_rows = items.rows if items else rows
    return {
        "noun": listing.noun,
        "ids": ids,
        "names": None if names == ids else names,
        "fields": [_column(field, rows) for field in listing.fields],
        "lists": [
            {
                "heading": each.heading,
                "rows": rows.searchsorted(each.rows).tolist(),
                "items": np.where(
                    each.items < 0, each.items, item_rows.searchsorted(each.items)
                ).tolist(),
            }
            for each in kept.lists
        ],
    }


def _column(field: Field, rows: NDArray[np.intp]) -> dict[str, Any]:
    column = {"heading": field.heading, "meaning": field.meaning, "format": field.format}
    if isinstance(field.values, Coded):
        used, codes = np.unique(field.values.codes[rows], return_inverse=True)
        labels = [field.values.labels[code] if code >= 0 else "" for code in used.tolist()]
        return column | {"labels": labels, "values": codes.tolist(), "searched": field.searched}
    return column | {"values": _numbers(field.values[rows])}


def _numbers(values: NDArray[Any]) -> list[Any]:
    """Return numbers that are short as JSON: whole where they can be, and None for undefined."""
    distinct, places = np.unique(values.astype(np.float64), return_inverse=True)
    short = [
        None if not np.isfinite(each) else int(each) if each.is_integer() else _rounded(each)
        for each in distinct.tolist()
    ]
    return list(np.array(short, object)[places])


def _rounded(value: float) -> float:
    return round(value, 2) if abs(value) >= 10 ** (_DIGITS - 2) else float(f"{value:.{_DIGITS}g}")


def _cuts(name: str, kept: _KeptRows) -> list[str]:
    listing, cuts = kept.listing, []
    whole = f'In Python, to_pandas("{name}") has them all.'
    if name == "users" and len(kept.rows) < len(listing.ids):
        cuts.append(f"The users are a sample: {len(kept.rows):,} of {len(listing.ids):,}.")
    elif len(kept.rows) < len(listing.ids):
        cuts.append(
            f"To keep this page small, the look-up is cut: it holds {len(kept.rows):,} of the "
            f"{len(listing.ids):,} {name}, those with the highest counts. {whole}"
        )
    for full, first in zip(listing.lists, kept.lists, strict=True):
        if name != "users" and len(first.rows) < len(full.rows):
            cuts.append(
                f'To keep this page small, "{full.heading}" is cut to the '
                f"{counted(len(first.rows), listing.noun)} with the highest counts."
            )
    if any(each.items.shape[1] > _LONGEST_LIST for each in listing.lists):
        cuts.append(f"Each list shows its first {_LONGEST_LIST} items.")
    return cuts
