"""The old home of these names, until every import names `rows`."""

from offchart._data.inputs.shapes.pairs import EXPORT, LOG, NETWORK

__all__ = ["EXPORT", "LOG", "NETWORK"]
