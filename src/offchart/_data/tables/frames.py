"""Tables in a notebook: ids in their original type, and a preview."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pyarrow as pa

from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._data.tables.output import Coded, Columns
from offchart._data.tables.writing import to_arrow

_PREVIEW_ROWS = 10


def with_original_ids(columns: Columns) -> Columns:
    """Return the columns, with ids cast back to the type that they were read from."""
    return {name: _original(name, column) for name, column in columns.items()}


def _original(name: str, column: Any) -> Any:
    if not isinstance(column, Coded) or column.original_type is None:
        return column
    # Only ids that occur are cast: an unused one may have come from another input, as text.
    texts = to_arrow({name: column})[name]
    try:
        return texts.cast(column.original_type)
    except pa.ArrowInvalid as error:
        raise InputError(
            f'The ids in "{name}" came from several inputs, and not all are of the type '
            f"{column.original_type}. Leave out original_ids=True to get them as text. {error}"
        ) from error


def preview_html(title: str, columns: Columns, notes: Sequence[str]) -> str:
    """Return a table's size, its first rows and its notes, as HTML with no script."""
    first_rows = to_arrow({name: _first(column) for name, column in columns.items()}).to_pylist()
    rows = max(len(each.codes if isinstance(each, Coded) else each) for each in columns.values())
    sizes = [
        counted(np.count_nonzero(np.bincount(column.codes + 1)[1:]), f"different {name}")
        for name, column in columns.items()
        if isinstance(column, Coded)
    ]
    size = ", ".join([counted(rows, "row"), *sizes])
    body = "".join(f"<tr>{_tags('td', map(_cell, row.values()))}</tr>" for row in first_rows)
    return (
        # Notebooks read text between dollar signs as a formula, unless these classes say not to.
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b><br>{escape(size)}. '
        "<code>.to_pandas()</code> gives them all.</p>"
        f"<table><thead><tr>{_tags('th', columns)}</tr></thead><tbody>{body}</tbody></table>"
        f"<ul>{_tags('li', notes)}</ul></div>"
    )


def _first(column: Any) -> Any:
    if isinstance(column, Coded):
        return [column.labels[at] if at >= 0 else None for at in column.codes[:_PREVIEW_ROWS]]
    return column[:_PREVIEW_ROWS]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else f"{value:.6g}"
    return "" if value is None else str(value)


def _tags(tag: str, texts: Any) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
