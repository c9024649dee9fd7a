"""Edge lists: "similar items" and other networks."""

from dataclasses import replace
from typing import Any

import numpy as np

from offchart._base.errors import InputError
from offchart._base.notes import remark, warning
from offchart._base.reading import Reading
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.inputs.columns import ColumnRoles, check_finite, headings_in, read_table
from offchart._data.inputs.headings import DISTANCE, ITEM, SIMILARITY, SOURCE, TARGET, USER
from offchart._data.inputs.ranked import best_first, pads, take_unnamed_measures
from offchart._data.inputs.shapes.rows import NETWORK, as_rows
from offchart._data.mismatch import check_uncut, twin_notes
from offchart._data.neighbors import Neighbors, from_edges
from offchart._data.tables.output import Coded
from offchart._data.tables.table import plain_name

_ADVICE = (
    'Name one with {option}, or head it "{role}". An edge list has the columns source and target, '
    "and may have rank and similarity."
)


def read_edges(source: Any, reading: Reading | None = None) -> Neighbors:
    """Read a network. Links go by rank, else by similarity, else in the order of the file.

    Where there are no similarities, each is 1.
    """
    reading = reading or Reading()
    given = {"source": reading.source_col, "target": reading.target_col}
    given |= {"similarity": reading.similarity_col, "rank": reading.rank_col}
    table = read_table(source, reading, name="the network", headings=headings_in(given.values()))
    table = as_rows(table, reading, NETWORK)
    choice = ColumnRoles(table, _ADVICE)
    choice.give(**given)
    choice.by_heading(SOURCE, TARGET, DISTANCE, SIMILARITY)
    if given["target"] is None and _is_headed_backwards(choice):
        choice.taken["source"] = choice.taken.pop("target")
        choice.taken["target"] = ITEM.candidates(table, choice.free)[0]
    measured = table.has_header and {"rank", "similarity"} & set(choice.taken)
    choice.by_position(
        "source", "target", spare=choice.of_kind("empty", *["number"] * (not measured))
    )
    ends = choice.taken["source"], choice.taken["target"]
    if not given["source"] and USER.candidates(table, [*ends]) and ITEM.candidates(table, [*ends]):
        raise InputError(
            f"{table.name} links users to items ({table.headings(ends)}), so it is a log or an "
            "export and not a network. Make a network from a log with `offchart neighbors`."
        )
    measures = choice.taken.get("rank"), choice.taken.get("similarity")
    table.load([*((at, "text") for at in ends), *((at, "numbers") for at in measures)])
    starts, labelled = table.text(ends[0]), table.labelled(ends[1])
    stops = labelled.coded(table.number_type(ends[1]))
    cut = [
        note
        for column, at in zip((starts, stops), ends, strict=True)
        for note in check_uncut(column, "node", f"{table.name}: {table.heading(at)}")
    ]
    ranks, weights = take_unnamed_measures(choice, starts.codes, "similarity")
    whole = (starts.codes >= 0) & ~pads(labelled)
    if weights is not None:
        check_finite(table, choice.taken["similarity"], np.where(whole, weights, 0))
    ids, sources, targets = _nodes(starts, stops, whole)
    rows = np.flatnonzero(whole)[sources != targets]
    sources, targets = sources[sources != targets], targets[sources != targets]
    if not len(rows):
        raise InputError(f"No row links two different nodes. {choice.notes()[0]}")
    ranks, weights = (None if each is None else each[rows] for each in (ranks, weights))
    order = best_first(sources, targets, ranks, weights)
    weighted = weights is not None and not np.isnan(weights).all()
    similarities = weights[order] if weights is not None and weighted else np.ones(len(order))
    counts = {
        "skipped {} with an empty source or target, or with target -1": len(whole) - whole.sum(),
        "skipped {} from a node to itself": whole.sum() - len(rows),
        "skipped {} with a link that is already there": len(rows) - len(order),
        "gave the lowest similarity to {} with none": np.isnan(similarities).sum(),
    }
    similarities[np.isnan(similarities)] = np.nanmin(similarities)
    places = None if ranks is None and weighted else np.arange(len(order))
    graph = from_edges(ids, sources[order], targets[order], similarities, ranks=places)
    notes: list[str] = [
        (warning if "lowest" in text else remark)(f"{text.format(counted(n, 'row'))}.", table.name)
        for text, n in counts.items()
        if n
    ]
    notes += [*cut, *twin_notes(ids, "node", table.name, quote=False)]
    if _float_spelled(starts) != _float_spelled(stops):
        notes.append(
            f'Every id in one column of {table.name} ends in ".0". They were matched without it.'
        )
    return replace(graph, notes=(*choice.notes(), *notes), source=table.source)


def _is_headed_backwards(choice: ColumnRoles) -> bool:
    """Whether a table is RecTools' `target_item_id,item_id`, whose lists are for the "target"."""
    table, target = choice.table, choice.taken.get("target")
    if target is None or "source" in choice.taken:
        return False
    later = [at for at in ITEM.candidates(table, choice.free) if at > target]
    return plain_name(table.names[target]).startswith("targetitem") and len(later) == 1


def _float_spelled(column: Coded) -> bool:
    return Ids(column.labels).float_spelled


def _nodes(starts: Coded, stops: Coded, rows: Any) -> tuple[Ids, Any, Any]:
    """Return one set of ids for both columns, and the two ends of each of the rows."""
    sides = [starts.labels.tolist(), stops.labels.tolist()]
    if _float_spelled(starts) != _float_spelled(stops):
        at = _float_spelled(stops)
        sides[at] = [label.removesuffix(".0") for label in sides[at]]
    codes = np.stack([starts.codes[rows], stops.codes[rows] + len(sides[0])])
    labels = np.array(sides[0] + sides[1], object)
    used = np.zeros(len(labels), bool)
    used[codes] = True
    positions = np.zeros(len(labels), np.int32)
    ids, positions[used] = Ids.encode(labels[used])
    ids.original_type = (
        starts.original_type if starts.original_type == stops.original_type else None
    )
    return ids, positions[codes[0]], positions[codes[1]]
