"""A policy as one query, in the SQL that DuckDB, SQLite and PostgreSQL share.

Only numbers go into it, never an id or a name.
"""

from collections.abc import Mapping
from typing import Literal, TypeAlias, get_args

from offchart._base.errors import check_choice
from offchart._fixes.candidates import GAP_DEPTH

# Each step adds named columns to those of the step before.
Steps: TypeAlias = list[dict[str, str]]
Dialect: TypeAlias = Literal[
    "duckdb", "sqlite", "postgres", "spark", "bigquery", "snowflake", "trino"
]

BY_USER = 'OVER (PARTITION BY "user")'
_AS_WRITTEN = "duckdb", "sqlite", "postgres"
# PostgreSQL raises an error where others overflow to infinity or underflow to 0.
_LARGEST_EXPONENT = 600

_HEADING = """\
-- Applies an offchart policy. It reads two tables:
--   candidates (user, item, rank, score)  each user's candidates, without items they may not get
--   policy ({columns})  policy.csv, with item read as text
"""
_QUERY = """\
WITH offered AS (
    SELECT "user", item, MIN(CAST(rank AS DOUBLE PRECISION)) AS given_rank,
        MAX(CAST(score AS DOUBLE PRECISION)) AS score
    FROM candidates
    GROUP BY "user", item
), placed AS (
    SELECT "user", item, score,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY given_rank) AS place
    FROM offered
), step_0 AS (
    SELECT "user", placed.item, place, placed.score{looked_up}
    FROM placed
    LEFT JOIN policy ON policy.item = CAST(placed.item AS TEXT){within}
){steps}, ranked AS (
    SELECT "user", item, adjusted,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY adjusted DESC, place) AS rank
    FROM step_{last}
)
SELECT "user", item, rank, {shown} AS score
FROM ranked
WHERE rank <= {n}
ORDER BY "user", rank;
"""
_NEXT_COLUMN = ",\n        "


def query(
    defaults: Mapping[str, float],
    steps: Steps,
    shown: str,
    *,
    depth: int | None,
    n: int,
    dialect: Dialect,
) -> str:
    """Return the query that ranks each user's first `depth` candidates by `adjusted`."""
    check_choice("dialect", dialect, get_args(Dialect))
    looked_up = (
        f"COALESCE(CAST(policy.{name} AS DOUBLE PRECISION), {literal(default)}) AS {name}"
        for name, default in defaults.items()
    )
    text = _QUERY.format(
        looked_up="".join(_NEXT_COLUMN + each for each in looked_up),
        within=f"\n    WHERE place <= {depth}" if depth else "",
        steps="".join(_step(at, columns) for at, columns in enumerate(steps)),
        last=len(steps),
        shown=shown,
        n=n,
    )
    heading = _HEADING.format(columns=", ".join(["item", *defaults]))
    return heading + (text if dialect in _AS_WRITTEN else _translated(text, dialect))


def _step(before: int, columns: dict[str, str]) -> str:
    added = "".join(f"{_NEXT_COLUMN}{formula} AS {name}" for name, formula in columns.items())
    return f", step_{before + 1} AS (\n    SELECT *{added}\n    FROM step_{before}\n)"


def _translated(text: str, dialect: str) -> str:
    import sqlglot

    if dialect == "snowflake":  # It stores a name that was not quoted in capitals.
        text = text.replace('"user"', '"USER"')
    return sqlglot.transpile(text, read="duckdb", write=dialect, pretty=True)[0] + ";\n"


def literal(number: float) -> str:
    """Write a number. With an exponent it is a double, not a decimal."""
    return f"{number:.16e}" if number > 0 else f"({number:.16e})"


def at_least(value: str, least: str) -> str:
    """Write GREATEST, which SQLite lacks."""
    return f"CASE WHEN {value} > {least} THEN {value} ELSE {least} END"


def clipped(value: str, limit: float) -> str:
    """Write a value that is kept between `-limit` and `limit`."""
    return f"CASE WHEN {value} > {limit:g} THEN {limit:g} ELSE {at_least(value, f'{-limit:g}')} END"


def exp(value: str) -> str:
    """Write an exponential that cannot overflow."""
    return f"EXP({clipped(value, _LARGEST_EXPONENT)})"


def gap_of(column: str) -> str:
    """Write the user's best value less their 100th, or their last."""
    lowest = f"MIN(CASE WHEN place <= {GAP_DEPTH} THEN {column} END) {BY_USER}"
    return f"MAX({column}) {BY_USER}\n            - {lowest}"
