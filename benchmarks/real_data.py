"""The public data sets that benchmarks run on."""

import os
import sys
from pathlib import Path

import offchart as oc
from offchart._data.holdout import split_log

RETAIL = {
    "user_col": "CustomerID",
    "item_col": "StockCode",
    "value_col": "Quantity",
    "min_value": 1,
}


def path_of(name: str, pattern: str) -> Path:
    if "OFFCHART_TEST_DATA" not in os.environ:
        sys.exit("Set OFFCHART_TEST_DATA to the folder of real data: see docs/development.md.")
    return next(Path(os.environ["OFFCHART_TEST_DATA"], name).glob(pattern))


def split_of(name: str) -> tuple[oc.Interactions, oc.Interactions]:
    """Return a data set's own split, or a random 80/20 one."""
    if name == "online-retail":
        return split_log(oc.read_interactions(path_of(name, "invoices.*"), **RETAIL), by="random")
    if name == "movietweetings":
        # As in the papers, a rating of any height is a hit.
        ratings = oc.read_interactions(path_of(name, "ratings.*"), min_value=0)
        return split_log(ratings, by="random")
    return oc.read_interactions(path_of(name, "train.*")), oc.read_interactions(
        path_of(name, "test.*")
    )
