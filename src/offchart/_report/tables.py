"""The tables that a result's records make, and tables as Markdown and LaTeX.

Each tuple of records in a result is a table, and so is each record of its own. A record within a
row spreads over columns, such as `change_low`. A tuple within a row is a further table, whose
first columns say which row it belongs to. All of this follows from the fields' types, so a table
has its name and its columns even when it has no rows.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

from offchart._base.files import PathLike, atomic
from offchart._base.words import printable
from offchart._data.records import Record, stored_fields
from offchart._data.tables.output import Columns

TYPESET_SUFFIXES = ".md", ".tex"

_LABELS = "name", "start", "round"  # fields that name a row, wherever they stand in its record
_SIGNIFICANT_DIGITS, _MOST_DECIMALS = 4, 6
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*"},  # after a row's \\, these would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
}


class _Nested(NamedTuple):
    """A field that makes a table.

    Attributes:
        path: The names of the fields that lead to it.
        owners: The columns that say which row of an outer table each of `values` is from.
    """

    path: tuple[str, ...]
    kind: Any
    values: list[Any]
    owners: dict[str, list[Any]]


def record_tables(record: Record, fields: Mapping[str, Any]) -> dict[str, Columns]:
    """Return the tables of a record's fields, which are given with their types.

    A table has its field's name, after the names of the fields around it where that is not enough.
    """
    level = [
        _Nested((key,), kind, [getattr(record, key)], {})
        for key, annotation in fields.items()
        if _is_record(kind := _defined(annotation)) or _makes_rows(kind)
    ]
    tables: dict[str, Columns] = {}
    while level:
        repeats, further = Counter(each.path[-1] for each in level), []
        for nested in level:
            columns, inner = _table(nested)
            further += inner
            *around, key = nested.path
            if around and get_args(nested.kind) in ((float, ...), (int, ...)):
                # Lists of numbers side by side in a record are the coordinates of one curve.
                columns[key] = columns.pop("value")
                curve = tables.setdefault(f"{around[-1]}_points", columns)
                if curve["position"] == columns["position"]:
                    curve |= columns
                    continue
            names = ["_".join(nested.path[-depth:]) for depth in range(1, len(around) + 2)]
            free = [name for name in names[repeats[key] > 1 :] if name not in tables]
            tables[free[0] if free else ".".join(nested.path)] = columns
        level = further
    return tables


def _table(nested: _Nested) -> tuple[Columns, list[_Nested]]:
    """Return a field's table, and the fields within its rows that make tables of their own."""
    is_mapping, is_one = get_origin(nested.kind) is dict, _is_record(nested.kind)
    kind = nested.kind if is_one else _defined(get_args(nested.kind)[is_mapping])
    entries = [
        (owner, key, row)
        for owner, value in enumerate(nested.values)
        if value is not None
        for key, row in (value.items() if is_mapping else enumerate([value] if is_one else value))
    ]
    owners = {name: [each[at] for at, _, _ in entries] for name, each in nested.owners.items()}
    if is_mapping or not _is_record(kind):
        owners["name" if is_mapping else "position"] = [key for _, key, _ in entries]
    rows = [row for _, _, row in entries]
    columns: Columns = dict(owners)
    if _is_record(kind) and (label := _label(kind)) in _LABELS:
        columns.setdefault(label, [])  # so that it stands at the front
    inner = []
    for path, leaf, values in _leaves(kind, rows, ()):
        name = "_".join(path) or "value"
        if _makes_rows(leaf):
            if not is_one and len(owners) == len(nested.owners):
                owners = owners | _row_names(nested.path[-1], kind, rows)
            inner.append(_Nested((*nested.path, *(path or ["value"])), leaf, values, owners))
        else:
            columns[f"{nested.path[-1]}_{name}" if name in nested.owners else name] = values
    return columns, inner


def _leaves(
    kind: Any, values: list[Any], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Any, list[Any]]]:
    """Spread records and pairs over columns. Yield each one's path, type and values."""
    parts = get_args(kind) if get_origin(kind) is tuple else ()
    if _is_record(kind):
        for key, annotation in stored_fields(kind).items():
            inner = [None if each is None else getattr(each, key) for each in values]
            yield from _leaves(_defined(annotation), inner, (*path, key))
    elif parts == (str, ...):
        yield path, str, [None if each is None else ", ".join(each) for each in values]
    elif parts and ... not in parts:
        stem = tuple(each.removesuffix("_interval") for each in path)
        ends = ["low", "high"] if stem != path else [str(at + 1) for at in range(len(parts))]
        for at, end in enumerate(ends):
            inner = [None if each is None else each[at] for each in values]
            yield from _leaves(_defined(parts[at]), inner, (*stem, end))
    else:
        yield path, kind, values


def _row_names(table: str, kind: type[Record], rows: Sequence[Record]) -> dict[str, list[Any]]:
    """Return the column that tells rows apart. The names of "arms" are headed "arm"."""
    key = _label(kind)
    return {table.removesuffix("s") if key == "name" else key: [getattr(row, key) for row in rows]}


def _label(kind: type[Record]) -> str:
    return next(key for key in (*_LABELS, *stored_fields(kind)) if key in kind.model_fields)


def _defined(annotation: Any) -> Any:
    """Return X for `X | None`, and the first for any other union."""
    if get_origin(annotation) in (Union, UnionType):
        return next(each for each in get_args(annotation) if each is not NoneType)
    return annotation


def _is_record(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Record)


def _makes_rows(kind: Any) -> bool:
    parts = get_args(kind)
    return get_origin(kind) is dict or (... in parts and parts[0] is not str)


def write_typeset(path: PathLike, columns: Columns) -> None:
    """Write a table for people to read, as Markdown or as a LaTeX `tabular`."""
    from offchart._data.tables.writing import check_file, to_arrow

    check_file(path)
    is_latex = Path(path).suffix.lower() == ".tex"
    escaped = _latex if is_latex else _markdown
    cells, numeric = [], []
    for name, values in to_arrow(columns).to_pydict().items():
        numeric.append(all(type(each) in (int, float, NoneType) for each in values))
        if numeric[-1]:
            texts = [each.replace("-", "$-$") if is_latex else each for each in _numbers(values)]
        else:
            texts = ["" if each is None else escaped(_one_line(str(each))) for each in values]
        cells.append([escaped(_one_line(name)), *texts])
    heading, *rows = zip(*cells, strict=True)
    if is_latex:
        first, *body = (" & ".join(row) + r" \\" for row in (heading, *rows))
        alignment = "".join("r" if each else "l" for each in numeric)
        lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", first, r"\hline", *body]
        lines += [r"\hline", r"\end{tabular}"]
    else:
        rule = ["---:" if each else ":---" for each in numeric]
        lines = [f"| {' | '.join(row)} |" for row in (heading, rule, *rows)]
    with atomic(path) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _numbers(values: Sequence[float | None]) -> list[str]:
    """Write a column with one number of decimals, so that its points line up."""
    sizes = [abs(each) for each in values if each]
    decimals = 0
    if any(each % 1 for each in sizes):
        whole_digits = math.floor(math.log10(max(sizes))) + 1
        decimals = min(max(_SIGNIFICANT_DIGITS - whole_digits, 1), _MOST_DECIMALS)

    def written(value: float) -> str:
        # A p value of 1e-9 is not 0.
        return f"{value:.1e}" if 0 < abs(value) < 10.0**-decimals else f"{value:z.{decimals}f}"

    return ["" if each is None else written(each) for each in values]


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(letter, letter) for letter in text)
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # TeX would join -- into a dash


def _markdown(text: str) -> str:
    # Within a word, "_" has no meaning, and headings such as tail_share stay easy to read.
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;")
