"""Several inputs of one kind, each under a name of its own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from offchart._base.reading import Reading, for_network
from offchart._base.words import free_name
from offchart._data.arguments import TableLike
from offchart._data.inputs.api import read_network
from offchart._data.neighbors import Neighbors

# One network, or several: by name, or in a list that may hold (name, network) pairs.
NetworksLike: TypeAlias = (
    TableLike | Mapping[str, TableLike] | Sequence[TableLike | tuple[str | None, TableLike]]
)


def named_entries(given: object) -> list[tuple[str | None, Any]]:
    """Return names and values from a mapping, a list of values or of pairs, or a single value."""
    if isinstance(given, Mapping):
        return [(str(name), value) for name, value in given.items()]
    if isinstance(given, list | tuple):
        return [each if isinstance(each, tuple) else (None, each) for each in given]
    return [] if given is None else [(None, given)]


def read_networks(
    networks: NetworksLike | None, reading: Reading | None = None
) -> dict[str, Neighbors]:
    """Read each network. One with no name is named after its file, and repeats are numbered."""
    graphs: dict[str, Neighbors] = {}
    for name, source in named_entries(networks):
        graph = read_network(source, reading=for_network(reading))
        file_name = Path(graph.source.name.removesuffix(".gz")).stem
        graphs[free_name(name or file_name, graphs)] = graph
    return graphs
