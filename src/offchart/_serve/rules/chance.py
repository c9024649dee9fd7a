"""The chance of a hit, less a price for each item. `_fixes/chance_model.py` has the model."""

from dataclasses import fields
from typing import Literal, Self

import numpy as np
from pydantic import PositiveInt, model_validator

from offchart._data.records import Record
from offchart._fixes import chance_model
from offchart._fixes.chance import ByChance
from offchart._fixes.chance_model import FEATURES, TERMS, ChanceModel, ItemFacts, Scaling
from offchart._fixes.protocol import Top
from offchart._serve.rules.base import Charging, Table, Values
from offchart._serve.sql import BY_USER, Steps, at_least, clipped, exp, gap_of, literal

_FACTS = tuple(each.name for each in fields(ItemFacts))
_TERM_NAMES = tuple("*".join(term) or "1" for term in TERMS)


class StoredChance(Record):
    """A chance model, less the facts of each item, whose headings start with `prefix`."""

    kind: Literal["chance"] = "chance"
    prefix: Literal["", "live_"]
    scaling: Scaling
    weights: dict[str, float]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        standardised = set(self.scaling.centres) == set(self.scaling.spreads) == set(FEATURES)
        if not standardised or set(self.weights) != set(_TERM_NAMES):
            raise ValueError("its features or terms are not those of the chance model")
        return self

    def defaults(self) -> dict[str, float]:
        """Return the columns that the model reads, each with its value for an unknown item."""
        return {self.prefix + name: 0.0 for name in _FACTS}

    def fitted(self, table: Table) -> ChanceModel:
        """Return the model for the items of a table."""
        facts = ItemFacts(*(table[self.prefix + name] for name in _FACTS))
        return ChanceModel(facts, self.scaling, tuple(map(self.weights.__getitem__, _TERM_NAMES)))


class ChanceRule(Charging):
    """How to apply a chance model and a table of prices."""

    kind: Literal["chance"] = "chance"
    formula: str = "chance - price; policy.sql spells out the chance"
    depth: PositiveInt
    chance: StoredChance

    def defaults(self) -> dict[str, float]:
        return super().defaults() | self.chance.defaults()

    def fitted(self, table: Table) -> ByChance:
        return ByChance(self.depth, self.chance.fitted(table), table["price"])

    def values(self, table: Table, candidates: Top, dial: float = 1.0) -> Values:
        if dial == 0:
            return candidates.scores
        chances = self.chance.fitted(table).of(*candidates)
        return np.asarray(chances - dial * table["price"][candidates.items])

    def sql(self) -> Steps:
        scaling, weights = self.chance.scaling, self.chance.weights
        size = f"(score - {literal(scaling.origin)}) / {literal(scaling.unit)}"
        leading = f"CASE WHEN place <= {chance_model.LEADING} THEN LN(1 + listeners) END"
        centres, spreads = scaling.centres, scaling.spreads
        standard = {
            name: f"({formula} - {literal(centres[name])}) / {literal(spreads[name])}"
            for name, formula in _features(literal(scaling.usual)).items()
        }
        terms = (
            " * ".join([literal(weights[name]), *(f"f_{each}" for each in term)])
            for name, term in zip(_TERM_NAMES, TERMS, strict=True)
        )
        return [
            {"own_size": at_least(size, literal(chance_model.LEAST_SIZE))},
            {
                "best_size": f"MAX(own_size) {BY_USER}",
                "own_gap": gap_of("own_size"),
                "mainstream": f"AVG({leading}) {BY_USER}",
                "choice": f"CAST(COUNT(*) {BY_USER} AS DOUBLE PRECISION)",
            },
            {"gap": at_least("own_gap", literal(chance_model.LEAST_GAP))},
            {f"z_{name}": formula for name, formula in standard.items()},
            {f"f_{name}": clipped(f"z_{name}", chance_model.FARTHEST) for name in FEATURES},
            {"log_odds": "\n            + ".join(terms)},
            {"adjusted": f"1 / (1 + {exp('-log_odds')}) - price"},
        ]


def _features(usual: str) -> dict[str, str]:
    """Return each of FEATURES as SQL."""
    return {
        "rank": "LN(CAST(place AS DOUBLE PRECISION))",
        "behind": at_least("(own_size - best_size) / gap", "-3"),
        "score": "LN(own_size)",
        "listeners": "LN(1 + listeners)",
        "total": f"LN(total_score + {usual})",
        "surprise": f"LN(own_size * (appearances + 1) / (total_score + {usual}))",
        "gap": "LN(gap)",
        "best": "LN(best_size)",
        "mainstream": "mainstream",
        "choice": "LN(choice)",
    }


def store_model(model: ChanceModel, prefix: Literal["", "live_"]) -> tuple[StoredChance, Table]:
    """Return a chance model as a policy stores it."""
    weights = dict(zip(_TERM_NAMES, model.weights, strict=True))
    facts = {prefix + name: np.asarray(getattr(model.facts, name), np.float64) for name in _FACTS}
    return StoredChance(prefix=prefix, scaling=model.scaling, weights=weights), facts


def store_chance(fitted: ByChance) -> tuple[ChanceRule, Table]:
    """Return a fitted chance fix as a policy stores it."""
    chance, facts = store_model(fitted.model, "")
    rule = ChanceRule(depth=fitted.depth, chance=chance, default=float(np.median(fitted.prices)))
    return rule, {"price": fitted.prices, **facts}
