"""A gathered network."""

from dataclasses import dataclass

from offchart._data.records import Provenance
from offchart._data.tables.output import Columns, Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Gathered(Tabular):
    """A service's "similar items" network, which `network` can audit.

    As a table it is `source,target,rank`, with `similarity` where the service gives it.

    Attributes:
        nodes: The number of items with a link from or to them.
        edges: The number of links.
        asked: The number of items that the service was asked about.
        popularity: Each item's popularity, where the service gives it.
        notes: What was skipped or is missing.
        provenance: The service's host and the settings. It holds no key.
    """

    _links: Columns
    nodes: int
    edges: int
    asked: int
    popularity: dict[str, float]
    notes: tuple[str, ...]
    provenance: Provenance

    def __repr__(self) -> str:
        return f"Gathered({self.nodes:,} nodes, {self.edges:,} edges)"

    def _columns(self) -> Columns:
        return self._links
