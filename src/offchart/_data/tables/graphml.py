"""Graphs as GraphML, which Gephi, networkx and igraph read."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.files import PathLike, atomic
from offchart._data.tables.output import Coded, Columns

_ROWS_A_PIECE = 200_000
_ENTITIES = {'"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TYPES = {"O": "string", "i": "long", "f": "double"}

Attributes = Mapping[str, NDArray[Any]]


def write_graphml(
    path: PathLike, ids: NDArray[np.object_], edges: Columns, nodes: Attributes | None = None
) -> None:
    """Write a directed graph. Its similarities become the weights, as Gephi names them.

    Args:
        edges: `source,target,rank,similarity`, the first two coded by `ids`.
        nodes: Attributes, each of shape (nodes,). NaN leaves a number out.
    """
    source, target = edges["source"], edges["target"]
    assert isinstance(source, Coded)
    assert isinstance(target, Coded)
    of_nodes = {"label": ids, **(nodes or {})}
    of_edges = {"rank": np.asarray(edges["rank"]), "weight": np.asarray(edges["similarity"])}
    names = _text(ids)
    with atomic(path) as draft, draft.open("wb") as file:
        file.write(_opening({"node": of_nodes, "edge": of_edges}).encode())
        for rows in _pieces(len(ids)):
            file.write(_join('<node id="', names[rows], '">', *_data(of_nodes, rows), "</node>\n"))
        for rows in _pieces(len(source.codes)):
            ends = names.take(source.codes[rows]), '" target="', names.take(target.codes[rows])
            file.write(_join('<edge source="', *ends, '">', *_data(of_edges, rows), "</edge>\n"))
        file.write(b"</graph>\n</graphml>\n")


def _opening(attributes: Mapping[str, Attributes]) -> str:
    keys = "".join(
        f'<key id="{name}" for="{owner}" attr.name="{name}" '
        f'attr.type="{_TYPES[values.dtype.kind]}"/>\n'
        for owner, columns in attributes.items()
        for name, values in columns.items()
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        f'{keys}<graph edgedefault="directed">\n'
    )


def _pieces(size: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_A_PIECE) for start in range(0, size, _ROWS_A_PIECE))


def _text(values: NDArray[Any]) -> pa.Array:
    if values.dtype != object:
        return pa.array(values, from_pandas=True).cast(pa.string())
    legal = (_NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text) for text in values)
    return pa.array([escape(text, _ENTITIES) for text in legal], pa.string())


def _data(attributes: Attributes, rows: slice) -> Iterator[pa.Array]:
    for name, values in attributes.items():
        parts = f'<data key="{name}">', _text(values[rows]), "</data>"
        yield pc.binary_join_element_wise(*parts, "").fill_null("")


def _join(*parts: str | pa.Array) -> pa.Buffer:
    """Return the bytes of every row's parts, one row after another."""
    lines = pc.binary_join_element_wise(*parts, "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()
