"""The chance that a candidate is a hit: a small logistic model.

A score is no probability, and a point of it is worth more for some users and items than for
others. The model needs only the request's candidates and a few numbers for each item, so it can be
served from a table, with no user history.

Each score first becomes a size, `1 - ln(1 - q)`, where q is its quantile among all candidates'
scores. Nothing that keeps their order changes that. `FEATURES` says what is then taken of each
candidate. Each feature is standardised as `clip((feature - centre) / spread, -4, 4)`, and

    chance = 1 / (1 + exp(-sum of weight * term))

where a term is "1", a feature, or the product of two, as in "rank*score".
"""

from collections.abc import Hashable, Mapping
from functools import cached_property, lru_cache
from math import log, log1p
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from offchart._data.records import Record
from offchart._engine.blocks import map_threads, spans
from offchart._fixes.candidates import GAP_DEPTH, Candidates, Values
from offchart._fixes.rule import Rule
from offchart._fixes.sql import BY_USER, Steps, at_least, clipped, exp, gap_of, literal

# In the order of the rows of `ChanceModel.features`.
FEATURES = {
    "rank": "ln(place among the candidates, from 1)",
    "behind": "max((size - best size) / gap, -3), where gap is the best size less the 100th",
    "score": "ln(size)",
    "gap": "ln(gap)",
    "best": "ln(best size)",
    "mainstream": "the mean of `listeners` over the first 10 candidates",
    "choice": "ln(number of candidates)",
    "surprise": "ln(size * (the item's appearances + 1) / (its total_score + usual))",
    "total": "ln(the item's total_score + usual)",
    "listeners": "ln(1 + the item's listeners)",
    "rising": "ln(0.3 + its listeners, each counting half after half a period)",
    "lasting": "ln(0.3 + its listeners, each counting half after three periods)",
    "age": "ln(1 + the days since its first listener)",
    "source": "ln(1 + the views of the page that the candidates are for)",
}
# To fit on, and to tune on. Each takes up to 25 kB, and time grows with their number.
MOST_USERS = 30_000
OF_TIMES = "rising", "lasting", "age"
_ALWAYS = tuple(FEATURES)[:10]

_LEAST_SIZE, _LEAST_GAP, _FARTHEST, _LEADING, _FEW_LISTENERS = 1e-4, 1e-3, 4.0, 10, 0.3
# Sizes rise by 2% from one step to the next, until so few scores are left above.
_STEP, _FEWEST_ABOVE = 0.02, 20
# The features of this many candidates fit in the processor's cache.
_CANDIDATES_PER_BLOCK = 4096
_REQUESTS_PER_THREAD = 2048


class QuantileSizes(Record):
    """Sizes in steps: a score that reaches `k` of the `knots` has the size `sizes[k]`.

    Steps, unlike lines between the knots, give the very same sizes however scores are rescaled.
    """

    kind: Literal["quantile"] = "quantile"
    knots: tuple[float, ...]
    sizes: tuple[PositiveFloat, ...]

    @classmethod
    def of_sample(cls, sample: Candidates) -> Self:
        """Return the steps of some requests' scores."""
        ordered = np.sort(sample.scores[sample.items >= 0])
        above = len(ordered) * np.exp(1 - np.exp(_STEP * np.arange(1, 200)))
        firsts = (len(ordered) - above[above >= min(_FEWEST_ABOVE, len(ordered) / 4)]).astype(
            np.intp
        )
        starts = np.unique(ordered.searchsorted(ordered[firsts])) if len(ordered) else firsts[:0]
        starts = starts[starts > 0]
        # A knot lies just under its score, which a query may read from text with other rounding.
        room = np.minimum((ordered[starts] - ordered[starts - 1]) / 2, 1e-6 * abs(ordered[starts]))
        middles = (np.r_[0, starts] + np.r_[starts, len(ordered)]) / 2 / (len(ordered) + 1)
        return cls(knots=(ordered[starts] - room).tolist(), sizes=(1 - np.log1p(-middles)).tolist())

    @model_validator(mode="after")
    def _has_a_size_for_each_step(self) -> Self:
        if len(self.sizes) != len(self.knots) + 1 or list(self.knots) != sorted(self.knots):
            raise ValueError("its knots must rise, and be one fewer than its sizes")
        return self

    @cached_property
    def _arrays(self) -> tuple[Values, Values]:
        return np.array(self.knots), np.array(self.sizes)

    def of(self, scores: Values) -> Values:
        """Return the size of each score."""
        knots, sizes = self._arrays
        return sizes.take(knots.searchsorted(scores, "right"))

    def sql(self) -> str:
        """Return the same as SQL."""
        steps = zip(self.knots, self.sizes, strict=False)
        cases = "".join(
            f"\n            WHEN score < {literal(x)} THEN {literal(y)}" for x, y in steps
        )
        last = literal(self.sizes[-1])
        return f"CAST({f'CASE{cases} ELSE {last} END' if cases else last} AS DOUBLE PRECISION)"


class LinearSizes(Record):
    """Sizes as policies of format 2 have them: `max((score - origin) / unit, 0.0001)`."""

    kind: Literal["linear"] = "linear"
    origin: float
    unit: PositiveFloat

    def of_sample(self, sample: Candidates) -> "LinearSizes":
        """Return the same in the unit of other requests, whose mean best score has size 1."""
        best = float(sample.scores[sample.counts > 0, 0].mean())
        factor = abs(best / ((self.origin + self.unit) or 1)) or 1
        return LinearSizes(origin=self.origin * factor, unit=self.unit * factor)

    def of(self, scores: Values) -> Values:
        """Return the size of each score."""
        return np.maximum((scores - self.origin) / self.unit, _LEAST_SIZE)

    def sql(self) -> str:
        """Return the same as SQL."""
        size = f"(score - {literal(self.origin)}) / {literal(self.unit)}"
        return at_least(size, literal(_LEAST_SIZE))


class ChanceModel(Rule):
    """The chance of a hit. Each column of its table is 0 for an item that it has never seen.

    An item's `total_score` is the sum of its sizes over the candidates of the users who were fitted
    on, and `appearances` is how many of them had it as a candidate.

    Attributes:
        usual: The mean size.
        centres: One for each feature that the model has, as is `spreads`.
        days: The period of the features that need times, if it has those.
    """

    kind: Literal["hit chance"] = "hit chance"
    sizes: QuantileSizes | LinearSizes = Field(discriminator="kind")
    usual: PositiveFloat
    centres: dict[str, float]
    spreads: dict[str, PositiveFloat]
    weights: dict[str, float]
    days: PositiveFloat | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        used = {name for term in self.weights for name in term.split("*")} - {"1"}
        is_standardised = used <= set(self.centres) == set(self.spreads) == set(self.names)
        if not is_standardised or any(term.count("*") > 1 for term in self.weights):
            raise ValueError("its features or terms are not those of the chance model")
        return self

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The features that it has, in order."""
        return _ALWAYS + OF_TIMES * bool(self.days) + ("source",) * ("source" in self.centres)

    @cached_property
    def key(self) -> Hashable:
        """What tells this model from another that meets the same candidates."""
        return hash((self.sizes, self.usual, *self.centres.values(), *self.weights.items()))

    def defaults(self) -> dict[str, float]:
        facts = "listeners", "total_score", "appearances", *OF_TIMES * bool(self.days)
        return dict.fromkeys(facts, 0.0)

    def with_weights(self, weights: Mapping[str, float]) -> Self:
        """Return the model with those of some weights whose features it has."""
        has = {"1", *self.names}.issuperset
        return self.changed(weights={x: each for x, each in weights.items() if has(x.split("*"))})

    def learnt(self) -> Mapping[str, Any]:
        linear = self.sizes if isinstance(self.sizes, LinearSizes) else None
        return {"weights": self.weights, "days": self.days, "linear": linear}

    def for_scores(self, sample: Candidates) -> Self | None:
        if isinstance(self.sizes, LinearSizes):
            return None
        return self.changed(sizes=QuantileSizes.of_sample(sample.first(self.depth)))

    def values(self, candidates: Candidates) -> Values:
        if len(candidates) == 1:
            return self._of_one(candidates)
        return candidates.remembered(self.key, lambda: self._of_many(candidates))

    def _of_many(self, candidates: Candidates) -> Values:
        chances = np.empty(candidates.items.shape)

        def fill(rows: slice) -> None:
            some = candidates.only(rows)
            for block in blocks_in_cache(some):
                features = self.features(some.only(block))
                found = self._chances(features.reshape(len(features), -1))
                chances[rows][block] = found.reshape(features.shape[1:])

        shares = spans(len(candidates), _REQUESTS_PER_THREAD)
        list(map_threads(fill, shares) if len(shares) > 1 else map(fill, shares))
        return chances

    def _of_one(self, request: Candidates) -> Values:
        """Work `features` out in as few calls of NumPy as can be, since each costs a microsecond.

        All that depends on the request alone goes into one matrix, which also standardises.
        """
        items, size = request.items[0], self.sizes.of(request.scores[0])
        count, best, standardise = request.counts.item(0) or 1, size.item(0), self._standardise
        gap = max(best - size.item(min(count, GAP_DEPTH) - 1), _LEAST_GAP)
        raw = _frame(len(standardise), len(items)).copy()
        np.maximum(size, best - 3 * gap, out=raw[1])
        np.log(size, out=raw[2])
        self._of_items.take(items, 1, raw[7 : 7 + len(self._of_items)], "wrap")
        mainstream = sum(raw[9, :_LEADING].tolist()) / min(count, _LEADING)
        if self.names[-1] == "source":
            views = request.views
            raw[-2] = self.centres["source"] if views is None else log1p(views.item(0))
        of_request = 1, 1 / gap, 1, log(gap), log(best), mainstream, log(count)
        matrix = standardise * np.array(of_request + (1,) * (len(raw) - len(of_request)))
        matrix[1, -1] -= best * matrix.item(1, 1)
        return self._chances(_clipped(matrix.dot(raw)))[None]

    def _chances(self, features: Values) -> Values:
        """Return the chance for each column of standardised features."""
        terms = self._against.dot(features)
        terms *= features
        chances: Values = np.reciprocal(np.exp(np.minimum(np.add.reduce(terms), 600.0)) + 1.0)
        return chances

    def features(self, candidates: Candidates, *, as_new: bool = False) -> Values:
        """Return the standardised features and then ones: shape (features + 1, requests, depth).

        Args:
            as_new: For users who were fitted on: take their own scores out of the items' totals.
        """
        features = self.raw_features(candidates, as_new=as_new)
        centres, inverse_spreads = self._standards
        features -= centres
        features *= inverse_spreads
        return _clipped(features)

    def raw_features(self, candidates: Candidates, *, as_new: bool = False) -> Values:
        """Return the same before they are standardised."""
        items, size = candidates.items, self.sizes.of(candidates.scores)
        raw = np.empty((len(self.names) + 1, *items.shape))
        rank, behind, score, _, _, _, _, surprise, total, listeners = raw[:10]
        self._of_items.take(items, axis=1, out=raw[7 : 7 + len(self._of_items)], mode="wrap")
        if as_new:
            totals = np.maximum(self.table["total_score"][items] - size, 0)
            others = np.maximum(self.table["appearances"][items] - 1, 0)
            surprise[:], total[:] = self._of_totals(totals, others)
        best, counts = size[:, 0], np.maximum(candidates.counts, 1)
        gap = np.maximum(best - candidates.at_place(size, GAP_DEPTH), _LEAST_GAP)
        rank[:] = _frame(1, items.shape[1])
        np.maximum((size - best[:, None]) / gap[:, None], -3, out=behind)
        surprise += np.log(size, out=score)
        # A pad has the listeners of an unknown item, which are none.
        mainstream = listeners[:, :_LEADING].sum(axis=1) / np.minimum(counts, _LEADING)
        of_requests = np.array((np.log(gap), score[:, 0], mainstream, np.log(counts)))
        raw[3:7] = of_requests[:, :, None]
        if self.names[-1] == "source":
            views = candidates.views
            raw[-2] = self.centres["source"] if views is None else np.log1p(views)[:, None]
        raw[-1] = 1
        return raw

    def _of_totals(self, totals: Values, appearances: Values) -> tuple[Values, Values]:
        """Return `surprise` less ln(size), and `total`."""
        total = np.log(totals + self.usual)
        return np.log1p(appearances) - total, total

    @cached_property
    def _of_items(self) -> Values:
        """What the features take of each item alone, worked out once."""
        table = self.table
        rows = [*self._of_totals(table["total_score"], table["appearances"])]
        rows.append(np.log1p(table["listeners"]))
        if self.days:
            rows += [np.log(table[name] + _FEW_LISTENERS) for name in ("rising", "lasting")]
            rows.append(np.log1p(table["age"]))
        return np.array(rows)

    @cached_property
    def _standards(self) -> tuple[Values, Values]:
        centres = np.array([*map(self.centres.__getitem__, self.names), 0])
        spreads = np.array([*map(self.spreads.__getitem__, self.names), 1])
        return centres[:, None, None], 1 / spreads[:, None, None]

    @cached_property
    def _standardise(self) -> Values:
        """The matrix that turns raw features into standardised ones."""
        centres, inverse_spreads = (each.ravel() for each in self._standards)
        standardise = np.diag(inverse_spreads)
        standardise[7, 2] = inverse_spreads[7]  # `surprise` takes ln(size) too.
        standardise[:, -1] -= centres * inverse_spreads
        return standardise

    @cached_property
    def _against(self) -> Values:
        """The log odds against a hit, as a quadratic form of the features."""
        form = np.zeros((len(self.names) + 1,) * 2)
        for term, weight in self.weights.items():
            form[self.factors(term)] -= weight
        return form

    def factors(self, term: str) -> tuple[int, int]:
        """Return the two rows of `features` whose product is a term."""
        first, _, second = term.partition("*")
        rows = (*self.names, "1")
        return rows.index(first), rows.index(second or "1")

    def sql(self) -> Steps:
        usual = literal(self.usual)
        formulas = {
            "rank": "LN(CAST(place AS DOUBLE PRECISION))",
            "behind": at_least("(own_size - best_size) / gap", "-3"),
            "score": "LN(own_size)",
            "gap": "LN(gap)",
            "best": "LN(best_size)",
            "mainstream": "mainstream",
            "choice": "LN(choice)",
            "surprise": f"LN(own_size * (appearances + 1) / (total_score + {usual}))",
            "total": f"LN(total_score + {usual})",
            "listeners": "LN(1 + listeners)",
            "rising": f"LN(rising + {literal(_FEW_LISTENERS)})",
            "lasting": f"LN(lasting + {literal(_FEW_LISTENERS)})",
            "age": "LN(1 + age)",
            "source": literal(self.centres.get("source", 0)),
        }
        standard = {
            f"z_{x}": f"({formulas[x]} - {literal(self.centres[x])}) / {literal(self.spreads[x])}"
            for x in self.names
        }
        terms = (
            " * ".join([literal(weight), *(f"f_{x}" for x in term.split("*") if x != "1")])
            for term, weight in self.weights.items()
        )
        leading = f"CASE WHEN place <= {_LEADING} THEN LN(1 + listeners) END"
        of_requests = {
            "best_size": f"MAX(own_size) {BY_USER}",
            "own_gap": gap_of("own_size"),
            "mainstream": f"AVG({leading}) {BY_USER}",
            "choice": f"CAST(COUNT(*) {BY_USER} AS DOUBLE PRECISION)",
        }
        return [
            {"own_size": self.sizes.sql()},
            of_requests,
            {"gap": at_least("own_gap", literal(_LEAST_GAP))},
            standard,
            {f"f_{name}": clipped(f"z_{name}", _FARTHEST) for name in self.names},
            {"log_odds": "\n            + ".join(terms)},
            {"adjusted": f"1 / (1 + {exp('-log_odds')})"},
        ]


def blocks_in_cache(candidates: Candidates) -> list[slice]:
    """Cut requests into blocks whose features fit in the processor's cache."""
    return spans(len(candidates), max(_CANDIDATES_PER_BLOCK // candidates.items.shape[1], 1))


def _clipped(features: Values) -> Values:
    return np.maximum(np.minimum(features, _FARTHEST, out=features), -_FARTHEST, out=features)


@lru_cache(maxsize=256)
def _frame(rows: int, depth: int) -> Values:
    """Return the `rank` of each place, and under it rows of ones."""
    return np.vstack([np.log(np.arange(1.0, depth + 1)), np.ones((rows - 1, depth))])
