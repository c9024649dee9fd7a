"""The description of a policy, and the SQL query that applies it."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from offchart._core.records import Provenance, Record

POLICY_VERSION = 1


class PriceRule(Record):
    """How to apply a table of prices."""

    kind: Literal["price"] = "price"
    formula: str = "score - price * scale"
    score_scale: str = (
        "scale = sqrt(max(gap, least_gap)); gap = the best score of the request minus the one at "
        "position gap_depth, or the last if there are fewer"
    )
    gap_depth: Literal[100] = 100
    least_gap: PositiveFloat
    depth: PositiveInt
    default: Annotated[float, Field(ge=0)]


class WeightRule(Record):
    """How to apply a table of weights."""

    kind: Literal["weight"] = "weight"
    formula: str = "max(transform(score), 0) * weight"
    score_scale: str = "any; scores of 0 or less, after the transform, come last in their own order"
    transform: Literal["softmax", "sigmoid"] | None
    depth: None = None
    default: PositiveFloat


class Manifest(Record):
    """All of a policy but its table. `rule.default` is for items that the table lacks."""

    format_version: int = POLICY_VERSION
    fix: str
    n: PositiveInt
    items: PositiveInt
    rule: PriceRule | WeightRule = Field(discriminator="kind")
    ties: str = "the candidate that the recommender ranked higher comes first"
    provenance: Provenance


_QUERY = """\
-- Applies an offchart policy. It reads two tables:
--   candidates ("user", item, rank, score)  each user's candidates, without items they have seen
--   policy (item, {kind})  policy.csv, with item read as text
WITH placed AS (
    SELECT "user", item, CAST(score AS DOUBLE) AS score,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY rank) AS place
    FROM candidates
), adjusted AS (
    SELECT placed."user", placed.item, place,
        {adjusted} AS score
    FROM placed
    LEFT JOIN policy ON policy.item = CAST(placed.item AS VARCHAR){within}
), ranked AS (
    SELECT "user", item, score,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY score DESC, place) AS rank
    FROM adjusted
)
SELECT "user", item, rank, {shown}
FROM ranked
WHERE rank <= {n}
ORDER BY "user", rank;
"""
_BY_USER = 'OVER (PARTITION BY placed."user")'


def query(manifest: Manifest) -> str:
    """Return the SQL of a policy. Only numbers go into it, never an id or a name."""
    rule = manifest.rule
    # With an exponent, a literal is a double rather than a decimal.
    value = f"COALESCE(policy.{rule.kind}, {rule.default:.16e})"
    if isinstance(rule, PriceRule):
        lowest = f"MIN(CASE WHEN place <= {rule.gap_depth} THEN score END) {_BY_USER}"
        gap = f"MAX(score) {_BY_USER}\n            - {lowest}"
        scale = f"SQRT(GREATEST(\n            {gap},\n            {rule.least_gap:.16e}))"
        adjusted, shown = f"score - {value} * {scale}", "score"
        within = f"\n    WHERE place <= {rule.depth}"
    else:
        adjusted = {
            None: f"CASE WHEN score > 0 THEN score * {value} ELSE score END",
            "sigmoid": f"1 / (1 + EXP(-score)) * {value}",
            "softmax": f"EXP(score - MAX(score) {_BY_USER}) * {value}",
        }[rule.transform]
        shown, within = "GREATEST(score, 0) AS score", ""
    return _QUERY.format(
        kind=rule.kind, adjusted=adjusted, within=within, shown=shown, n=manifest.n
    )
