"""Find the rows of a log that were shown and not clicked. In a test set they are no hits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._data.inputs.columns import Choice
from offchart._data.inputs.headings import CLICK, EVENT
from offchart._data.tables.table import plain_name

_ONLY_SHOWN = ["impression", "impressions", "shown", "exposure", "served", "noclick", "notclicked"]


def click_column(choice: Choice) -> int | None:
    """Return the column that is headed as clicks or labels, and is no id or time."""
    value = [at for role, at in choice.taken.items() if role == "value"]
    return next(iter(CLICK.candidates(choice.table, choice.free + value)), None)


def unclicked_rows(choice: Choice, values: NDArray[Any] | None) -> NDArray[np.bool_] | None:
    """Return the rows whose click is 0 or empty, or whose event is an impression, if any are.

    Args:
        values: The log's values as they were read. If all are 0 or 1, they are clicks too.
    """
    table, column = choice.table, click_column(choice)
    if values is not None and column == choice.taken["value"]:
        found = ~(values > 0)
    elif column is not None:
        try:
            found = ~(table.numbers(column) > 0)
        except InputError:  # a label may be any text
            return None
    elif events := EVENT.candidates(table, choice.free):
        labels, codes, _ = table.text(events[0], any_length=True)
        found = np.array([plain_name(each) in _ONLY_SHOWN for each in labels] + [False])[codes]
    elif values is not None and values.min() == 0 and values.max() == 1:
        found = (values == 0) & ((values == 0) | (values == 1)).all()
    else:
        return None
    return found if found.any() else None
