"""Tell the columns that hold times, which are never a user, an item or a count."""

import re

from offchart._data.inputs.headings import HEADINGS, TIME, is_fact
from offchart._data.tables.table import Table, plain_name

_UNIX_1990 = 6.3e8
# Seconds or milliseconds from 2004 to 2033. Made-up ids often start with 10, and are left out.
_RECENT = re.compile(r"1[1-9]\d{8}(\d{3})?(\.\d+)?")


def is_unix_time(cells: list[str]) -> bool:
    """Whether most cells are large enough to be Unix times."""
    whole = [cell.partition(".")[0] for cell in cells if cell]
    large = [cell for cell in whole if cell.isdecimal() and float(cell) > _UNIX_1990]
    return len(large) > 0.9 * len(whole)


def time_columns(table: Table, columns: list[int]) -> list[int]:
    """Return those of the columns that are headed as times, or hold dates."""
    return [at for at in columns if TIME.candidates(table, [at]) or table.kind(at) == "date"]


def seems_unix_time(table: Table, column: int) -> bool:
    """Whether a column with no telling heading holds recent Unix times, as a few ids also do."""
    cells = [cell for cell in table.head(column) if cell]
    headed = plain_name(table.names[column]) in HEADINGS or is_fact(table, column)
    return not headed and sum(bool(_RECENT.fullmatch(cell)) for cell in cells) > 0.9 * len(cells)
