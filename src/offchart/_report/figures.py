"""Figures as Vega-Lite specifications, as Altair objects, and as SVG and PNG files."""

import json
import re
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert
from altair.utils.schemapi import debug_mode

from offchart._base.files import atomic
from offchart._base.words import printable
from offchart._report.document import Figure, Section
from offchart._report.result import Result
from offchart._report.style import THEME
from offchart._report.wrapping import Spec, wrap_labels

VEGA_LITE = ".".join(alt.SCHEMA_VERSION.split(".")[:2])

_HEIGHT, _WIDTH = 250, 560
_FILE_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"  # the renderer carries the first
_PNG_SCALE = 3
_LONGEST_NAME = 60  # letters, each of up to 4 bytes, and a file's name may have 255


def sections_of(result: Result) -> list[Section]:
    """Return the body of a result's report."""
    # By default Altair validates every object as it is built, which takes seconds a report.
    with debug_mode(False):
        return list(result.sections())


def figures_of(result: Result) -> list[Figure]:
    """Return the figures of a result's report."""
    parts = [part for section in sections_of(result) for part in section.parts]
    return [part for part in parts if isinstance(part, Figure)]


def specification(figure: Figure, width: int = _WIDTH) -> Spec:
    """Return a figure in the house style. The width includes the axes."""
    with debug_mode(False):
        chart = figure.chart.to_dict(validate=False)
    fitted = {"config": THEME, "width": width, "autosize": {"type": "fit-x", "contains": "padding"}}
    spec: Spec = _printable({"height": _HEIGHT, **chart, **fitted})
    wrap_labels(spec, width)
    return spec


def styled(figure: Figure) -> alt.Chart | alt.LayerChart:
    """Return a figure as a chart that stands alone, with its title and the house style."""
    spec = specification(figure) | {"title": printable(figure.title)}
    with debug_mode(False):
        return (alt.LayerChart if "layer" in spec else alt.Chart).from_dict(spec, validate=False)


def svg(figure: Figure, width: int = _WIDTH) -> str:
    """Return a figure as the text of an SVG file."""
    spec = specification(figure, width)
    spec["config"]["font"] = _FILE_FONT
    return vl_convert.vegalite_to_svg(json.dumps(spec), VEGA_LITE, allowed_base_urls=[])


def by_name(figures: Iterable[Figure]) -> dict[str, Figure]:
    """Return figures by their names, with a number after a name that repeats."""
    named: dict[str, Figure] = {}
    for figure in figures:
        # A name may hold a model's, which is the user's text, and it becomes a file's.
        stem = "-".join(re.findall(r"\w+(?:\.\d+)?", figure.name.lower()))[:_LONGEST_NAME]
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        named[next(name for name in names if name not in named)] = figure
    return named


def write_figures(figures: Iterable[Figure], folder: Path) -> list[Path]:
    """Write each figure as SVG and PNG, and return the paths."""
    files: dict[Path, bytes] = {}
    for name, figure in by_name(figures).items():
        drawing = svg(figure)
        files[folder / f"{name}.svg"] = drawing.encode()
        files[folder / f"{name}.png"] = vl_convert.svg_to_png(drawing, scale=_PNG_SCALE)
    for path, content in files.items():
        with atomic(path) as draft:
            draft.write_bytes(content)
    return list(files)


def _printable(value: Any) -> Any:
    """Spell out the control characters in users' text, which XML cannot hold."""
    if isinstance(value, dict):
        return {key: _printable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(each) for each in value]
    return printable(value) if isinstance(value, str) else value
