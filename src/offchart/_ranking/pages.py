"""A network of similar items as a recommender: each source item's page is a request."""

from dataclasses import dataclass

import numpy as np

from offchart._data.inputs.export import Export
from offchart._data.interactions import Interactions, popularity
from offchart._data.neighbors import Neighbors, from_top, links_of
from offchart._data.sparse import csr, entry_places, row_pointers
from offchart._data.tables.output import Columns
from offchart._fixes.candidates import Top
from offchart._models.fitted import FittedModel, exported
from offchart._ranking.business import BusinessRules
from offchart._ranking.lists import Lists
from offchart._ranking.ranker import Ranker

# A page that nobody has seen yet counts for so many views.
_FEWEST_VIEWS = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class PageLists(Lists):
    """Each page's links. As a table it is `source,target,rank,score`."""

    def __repr__(self) -> str:
        return f"Lists({len(self._user_ids):,} pages, top {self.n:,})"

    def _columns(self) -> Columns:
        names = {"user": "source", "item": "target"}
        return {names.get(name, name): column for name, column in super()._columns().items()}


def page_scorer(graph: Neighbors) -> FittedModel:
    """Return a graph as an export whose users are the items that have links."""
    starts, targets, similarities = links_of(graph)
    sizes, scores = np.diff(starts), similarities.astype(np.float64)
    pages, sizes = graph.ids[sizes > 0], sizes[sizes > 0]
    export = Export(
        graph.source.name,
        pages,
        graph.ids,
        csr(row_pointers(sizes), targets, scores, len(graph.ids)),
        sizes,
        has_scores=bool((scores != scores[:1]).any()),
        has_rising_scores=bool((np.diff(scores) > 0)[entry_places(starts)[1:] > 0].any()),
        notes=graph.notes,
        source=graph.source,
    )
    return exported(export)


def page_ranker(log: Interactions, graph: Neighbors, rules: BusinessRules) -> Ranker:
    """Return the ranker of a graph's links. A page's views are taken to be its item's users."""
    scorer = page_scorer(graph)
    pages = scorer.user_ids
    views = np.maximum(np.append(popularity(log), 0)[log.item_ids.find(pages)], _FEWEST_VIEWS)
    ranker = Ranker(log, scorer, n=rules.n, allowed=rules.allowed, views=views)
    ranker.notes += rules.allowed.notes
    return ranker


def graph_of(ranker: Ranker, top: Top) -> Neighbors:
    """Return the lists of all of a ranker's pages as a graph."""
    rows, shape = ranker.item_ids.find(ranker.user_ids), (len(ranker.item_ids), ranker.n)
    whole = Top(np.full(shape, -1, np.int32), np.zeros(shape))
    whole.items[rows], whole.scores[rows] = top
    return from_top(ranker.item_ids, *whole)
