"""Room for long names in a chart.

Vega cuts a long label short, and lets a long legend run out of the picture. Here, a Vega-Lite
specification is changed so that labels wrap, rows grow to hold them, and legends fit the width.
"""

import re
from collections.abc import Iterator
from typing import Any

Spec = dict[str, Any]

LINE_HEIGHT = 13
_AXIS_LETTERS, _LEGEND_LETTERS = 26, 38  # what fits on a phone
_LONGEST_LABEL = 100  # beyond it, a label loses its middle; the tooltip has it all
_LETTER_WIDTH, _SYMBOL_WIDTH, _MARGIN = 6.4, 40, 50
_LEGEND_CHANNELS = "color", "fill", "stroke", "strokeDash", "shape"


def wrap_labels(spec: Spec, width: int) -> None:
    """Change a specification in place. Its new parameter `room` is the width to fit."""
    spec["params"] = [*spec.get("params", ()), {"name": "room", "value": width}]
    row_lines = 1
    for channel, encoding, rows in _text_encodings(spec, spec.get("datasets", {})):
        labels = _labels(encoding, rows)
        if channel == "y" and encoding.get("axis", {}) is not None:
            row_lines = max(row_lines, _wrap_axis(encoding.setdefault("axis", {}), labels, spec))
        elif channel in _LEGEND_CHANNELS and encoding.get("legend", {}) is not None:
            _wrap_legend(encoding.setdefault("legend", {}), labels)
    if isinstance(height := spec.get("height"), dict):
        height["step"] = max(height["step"], row_lines * LINE_HEIGHT + 10)


def _text_encodings(
    spec: Spec, datasets: Spec, inherited: Any = ()
) -> Iterator[tuple[str, Spec, Any]]:
    """Yield each channel that shows a field of names, with its encoding and its rows."""
    data = spec.get("data", {})
    rows = data.get("values") or datasets.get(data.get("name")) or inherited
    for channel, encoding in spec.get("encoding", {}).items():
        if isinstance(encoding, dict) and encoding.get("type") in ("nominal", "ordinal"):
            yield channel, encoding, rows
    for layer in spec.get("layer", ()):
        yield from _text_encodings(layer, datasets, rows)


def _labels(encoding: Spec, rows: Any) -> list[str]:
    domain = (encoding.get("scale") or {}).get("domain")
    values = domain if isinstance(domain, list) else {row.get(encoding["field"]) for row in rows}
    return [str(value) for value in values]


def _wrap_axis(axis: Spec, labels: list[str], spec: Spec) -> int:
    """Wrap the labels of rows, and return the most lines that one takes."""
    label = axis.get("labelExpr", "datum.label")
    if "labelExpr" in axis:  # the names are looked up in a parameter
        lists = [each["value"] for each in spec["params"] if isinstance(each.get("value"), list)]
        labels = [str(name) for names in lists for name in names]
    lines = _wrapped(label, _AXIS_LETTERS)
    axis["labelExpr"] = lines
    axis["labelOffset"] = {"expr": f"(1 - length({lines})) * {LINE_HEIGHT / 2}"}
    return max((len(_lines(each, _AXIS_LETTERS)) for each in labels), default=1)


def _wrap_legend(legend: Spec, labels: list[str]) -> None:
    lengths = [len(line) for label in labels for line in _lines(label, _LEGEND_LETTERS)]
    column = _SYMBOL_WIDTH + _LETTER_WIDTH * max(lengths, default=0)
    legend["labelExpr"] = _wrapped(legend.get("labelExpr", "datum.label"), _LEGEND_LETTERS)
    legend["columns"] = {"expr": f"max(1, floor((room - {_MARGIN}) / {column:.0f}))"}


def _line_pattern(letters: int) -> str:
    """Match one line. It ends at a space or a punctuation mark if it can, and late if it can."""
    some, half_or_more = f".{{1,{letters}}}", f".{{{letters // 2},{letters}}}"
    return f"{some}$|{half_or_more} |{half_or_more}[,:;/_-]|{some} |{some}"


def _lines(label: str, letters: int) -> list[str]:
    return re.findall(_line_pattern(letters), label[:_LONGEST_LABEL])


def _wrapped(label: str, letters: int) -> str:
    """Return the Vega expression that does what `_lines` does."""
    shortened = f"truncate('' + ({label}), {_LONGEST_LABEL}, 'center')"
    broken = f"replace({shortened}, regexp('{_line_pattern(letters)}', 'gu'), '$&\\n')"
    return f"split(trim({broken}), '\\n')"
