"""The business rules: what may be shown, how much of it, and the length of a list."""

from dataclasses import dataclass

from offchart._base.errors import check_count
from offchart._base.reading import Source, for_side_table
from offchart._data.arguments import ColumnName
from offchart._data.dataset import Data
from offchart._data.interactions import Interactions
from offchart._models.protocol import Scorer
from offchart._ranking.allowed import EVERYTHING, Allowed, ExcludeLike, IdsLike, read_allowed
from offchart._ranking.quotas import QuotaLike, Quotas, read_quotas
from offchart._ranking.ranker import Ranker


@dataclass(frozen=True)
class BusinessRules:
    """What every list keeps to, with a fix or without one.

    Attributes:
        repeats: Whether a list may hold items that its user already has.
        quotas: The floors and caps on the groups of the item table.
    """

    n: int = 10
    repeats: bool = False
    allowed: Allowed = EVERYTHING
    quotas: Quotas | None = None

    @property
    def sources(self) -> dict[str, Source]:
        """The files that they were read from, by their role in provenance."""
        return self.allowed.sources | (self.quotas.sources if self.quotas else {})

    def ranker(self, log: Interactions, scorer: Scorer) -> Ranker:
        """Return a recommender under all the rules but the quotas."""
        ranker = Ranker(log, scorer, n=self.n, repeats=self.repeats, allowed=self.allowed)
        ranker.notes += self.allowed.notes
        return ranker

    def quotas_for(self, ranker: Ranker) -> Quotas | None:
        """Return the quotas on a recommender's own items, and give it the notes on them."""
        if self.quotas is None:
            return None
        quotas = self.quotas.for_items(ranker.item_ids)
        ranker.notes += quotas.notes
        return quotas


def read_rules(
    data: Data,
    *,
    n: int = 10,
    repeats: bool = False,
    catalog: IdsLike | None = None,
    exclude: ExcludeLike | None = None,
    cap_by: ColumnName | None = None,
    quota: QuotaLike | None = None,
    max_per_list: int | None = None,
) -> BusinessRules:
    """Read those keywords of a public function."""
    check_count("n", n)
    allowed = read_allowed(data.log, catalog, exclude, for_side_table(data.reading))
    quotas = read_quotas(data.items, cap_by, quota, max_per_list, data.reading)
    return BusinessRules(n, repeats, allowed, quotas)
