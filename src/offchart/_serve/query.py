"""A policy as one query, in the SQL that DuckDB, SQLite and PostgreSQL share.

It mends its candidates as the reader of an export does, so that it gives a batch's lists.
"""

from typing import Literal, TypeAlias, get_args

from offchart._base.errors import InputError, check_choice
from offchart._fixes.sql import Steps, literal
from offchart._serve.manifest import Manifest, StoredRules
from offchart._serve.request import PADDING_ITEM, PADDING_SCORE

Dialect: TypeAlias = Literal[
    "duckdb", "sqlite", "postgres", "spark", "bigquery", "snowflake", "trino"
]

_AS_WRITTEN = "duckdb", "sqlite", "postgres"
_HEADING = """\
-- Applies an offchart policy. It reads two tables:
--   candidates (user, item, rank, score)  each user's candidates, without items they may not get
--   policy ({columns})  policy.csv, with item read as text
-- Candidates go by rank, which may be NULL, then by score, then by item as text.
-- A user whose scores are unlike those that the policy was fitted on keeps their order. To count
-- such users, add the column `fallback` to the last SELECT.
"""
# PostgreSQL and DuckDB put NaN above every number, so one test finds it and infinity.
_QUERY = """\
WITH given AS (
    SELECT "user", item,
        CASE WHEN CAST(rank AS DOUBLE PRECISION) < 1e308 THEN CAST(rank AS DOUBLE PRECISION) END
            AS given_rank,
        CASE WHEN CAST(score AS DOUBLE PRECISION) < 1e308 THEN CAST(score AS DOUBLE PRECISION) END
            AS score
    FROM candidates
    WHERE "user" IS NOT NULL AND CAST(item AS TEXT) NOT IN ('{padding_item}', '{padding_item}.0')
), offered AS (
    SELECT "user", item, MIN(given_rank) AS given_rank, MAX(score) AS score
    FROM given
    WHERE score IS NULL OR score > {padding_score}
    GROUP BY "user", item
), ordered AS (
    SELECT "user", item, score,
        ROW_NUMBER() OVER (PARTITION BY "user"
            ORDER BY given_rank NULLS LAST, score DESC NULLS LAST, CAST(item AS TEXT)) AS place,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY score DESC NULLS LAST) AS by_score
    FROM offered
), placed AS (
    -- Ranks win over scores. A missing score is the lowest, and with none at all ranks stand in.
    SELECT own."user", own.item, own.place,
        COALESCE(other.score, lowest.score, LN(2e0) / LN(own.place + 1e0)) AS score
    FROM ordered AS own
    JOIN ordered AS other ON other."user" = own."user" AND other.by_score = own.place
    CROSS JOIN (SELECT MIN(score) AS score FROM offered) AS lowest
), step_0 AS (
    SELECT "user", placed.item, place, placed.score{looked_up}
    FROM placed
    LEFT JOIN policy ON policy.item = CAST(placed.item AS TEXT){within}
){steps}, ranked AS (
    SELECT "user", item, fallback, new_score AS adjusted,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY new_score DESC, place) AS rank
    FROM step_{last}{chosen}
)
SELECT "user", item, rank, {shown} AS score
FROM ranked
WHERE rank <= {n}
ORDER BY "user", rank;
"""
_NEXT_COLUMN = ",\n        "


def why_no_query(manifest: Manifest) -> str | None:
    """Return why a policy's business rules cannot be written as SQL, if they cannot."""
    rules = manifest.business_rules
    if rules.max_per_list and rules.most_groups > 1:
        return (
            "This policy caps each list's items of one group, and some items are in several. "
            "SQL cannot hold that cap. Serve it with offchart recommend, or with rerank."
        )
    return None


def query(manifest: Manifest, dialect: Dialect = "duckdb") -> str:
    """Return the query that applies a policy's frozen rule, under its business rules."""
    check_choice("dialect", dialect, get_args(Dialect))
    if reason := why_no_query(manifest):
        raise InputError(reason)
    rule, rules = manifest.rule, manifest.business_rules
    looked_up = {
        name: f"COALESCE(CAST(policy.{name} AS DOUBLE PRECISION), {literal(default)})"
        for name, default in (rule.defaults() | rules.defaults()).items()
    }
    if rules.column is not None:  # Rows that are there only for their groups are unknown items.
        is_fitted = f"{looked_up['fitted']} = 1"
        looked_up |= {
            name: f"CASE WHEN {is_fitted} THEN {looked_up[name]} ELSE {literal(default)} END"
            for name, default in rule.defaults().items()
        }
    steps = [
        *(rule.guard.sql() if rule.guard else [{"fallback": "0"}]),
        *rule.sql(),
        {"new_score": "CASE WHEN fallback = 1 THEN score ELSE adjusted END"},
        *_business_steps(rules),
    ]
    text = _QUERY.format(
        padding_item=PADDING_ITEM,
        padding_score=literal(PADDING_SCORE),
        looked_up="".join(f"{_NEXT_COLUMN}{each} AS {name}" for name, each in looked_up.items()),
        within=f"\n    WHERE place <= {rule.depth}" if rule.depth else "",
        steps="".join(_step(at, columns) for at, columns in enumerate(steps)),
        last=len(steps),
        chosen="" if rules.column is None else f"\n    WHERE barred = 0 AND turn <= {manifest.n}",
        shown=rule.shown_sql(),
        n=manifest.n,
    )
    heading = _HEADING.format(columns=", ".join(["item", *looked_up]))
    return heading + (text if dialect in _AS_WRITTEN else _translated(text, dialect))


def _business_steps(rules: StoredRules) -> Steps:
    """Mark the candidates that a cap bars, and number the others with their quotas' bonuses."""
    if rules.column is None:
        return []
    barred = "banned = 1"
    if rules.max_per_list:
        in_group = 'ROW_NUMBER() OVER (PARTITION BY "user", group_1 ORDER BY new_score DESC, place)'
        barred += f" OR (group_1 >= 0 AND {in_group} > {rules.max_per_list})"
    order = "barred, new_score + (1 - fallback) * bonus DESC, place"
    return [
        {"barred": f"CASE WHEN {barred} THEN 1 ELSE 0 END"},
        {"turn": f'ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY {order})'},
    ]


def _step(before: int, columns: dict[str, str]) -> str:
    added = "".join(f"{_NEXT_COLUMN}{formula} AS {name}" for name, formula in columns.items())
    return f", step_{before + 1} AS (\n    SELECT *{added}\n    FROM step_{before}\n)"


def _translated(text: str, dialect: str) -> str:
    import sqlglot

    if dialect == "snowflake":  # It stores a name that was not quoted in capitals.
        text = text.replace('"user"', '"USER"')
    return sqlglot.transpile(text, read="duckdb", write=dialect, pretty=True)[0] + ";\n"
