"""The old home of `Coded` and `Columns`, until every import names `output`."""

from offchart._data.tables.output import Coded, Columns

__all__ = ["Coded", "Columns"]
