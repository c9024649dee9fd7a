"""Pieces of the SQL that DuckDB, SQLite and PostgreSQL share, for rules to write themselves in.

Only numbers go into a query, never an id or a name.
"""

from typing import TypeAlias

from offchart._fixes.candidates import GAP_DEPTH

# Each step adds named columns to those of the step before.
Steps: TypeAlias = list[dict[str, str]]

BY_USER = 'OVER (PARTITION BY "user")'
# PostgreSQL raises an error where others overflow to infinity or underflow to 0.
_LARGEST_EXPONENT = 600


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


def lowest_of(column: str, places: int) -> str:
    """Write the lowest value among the user's first candidates."""
    return f"MIN(CASE WHEN place <= {places} THEN {column} END) {BY_USER}"


def gap_of(column: str) -> str:
    """Write the user's best value less their 100th, or their last."""
    return f"MAX({column}) {BY_USER}\n            - {lowest_of(column, GAP_DEPTH)}"
