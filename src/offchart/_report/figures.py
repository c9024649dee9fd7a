"""Figures as Vega-Lite specifications, and as SVG and PNG files."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert
from altair.utils.schemapi import debug_mode

from offchart._base.files import atomic
from offchart._base.words import printable
from offchart._report.document import Figure
from offchart._report.style import THEME

VEGA_LITE = ".".join(alt.SCHEMA_VERSION.split(".")[:2])

_HEIGHT = 250
_PRINT_WIDTH = 560
_PRINT_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"  # the renderer carries the first
_PNG_SCALE = 3


def specification(figure: Figure) -> dict[str, Any]:
    """Return a figure in the house style, for whoever draws it to give it a width."""
    with debug_mode(False):
        chart = figure.chart.to_dict(validate=False)
    fitted = {"config": THEME, "autosize": {"type": "fit-x", "contains": "padding"}}
    spec: dict[str, Any] = _printable({"height": _HEIGHT, **chart, **fitted})
    return spec


def styled(figure: Figure) -> alt.Chart | alt.LayerChart:
    """Return a figure as a chart that stands alone, with its title, a size and the house style."""
    with debug_mode(False):
        chart: alt.Chart | alt.LayerChart = figure.chart.copy()
        chart.title, chart.width = figure.title, _PRINT_WIDTH
        if chart.height is alt.Undefined:
            chart.height = _HEIGHT
        chart.config = alt.Config.from_dict(json.loads(json.dumps(THEME)), validate=False)
    return chart


def by_name(figures: Iterable[Figure]) -> dict[str, Figure]:
    """Return figures by their names, with a number after a name that repeats."""
    named = {}
    seen: Counter[str] = Counter()
    for figure in figures:
        seen[figure.name] += 1
        suffix = "" if seen[figure.name] == 1 else f"-{seen[figure.name]}"
        named[figure.name + suffix] = figure
    return named


def write_figures(figures: Iterable[Figure], folder: Path) -> list[Path]:
    """Write each figure as SVG and PNG, and return the paths."""
    files: dict[Path, bytes] = {}
    for name, figure in by_name(figures).items():
        svg = _svg(figure)
        files[folder / f"{name}.svg"] = svg.encode()
        files[folder / f"{name}.png"] = vl_convert.svg_to_png(svg, scale=_PNG_SCALE)
    for path, content in files.items():
        with atomic(path) as draft:
            draft.write_bytes(content)
    return list(files)


def _svg(figure: Figure) -> str:
    config = THEME | {"font": _PRINT_FONT, "legend": THEME["legend"] | {"columns": 3}}
    spec = specification(figure) | {"width": _PRINT_WIDTH, "config": config}
    return vl_convert.vegalite_to_svg(json.dumps(spec), VEGA_LITE, allowed_base_urls=[])


def _printable(value: Any) -> Any:
    """Spell out the control characters in users' text, which XML cannot hold."""
    if isinstance(value, dict):
        return {key: _printable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(each) for each in value]
    return printable(value) if isinstance(value, str) else value
