"""Figures as Vega-Lite specifications, as Altair objects, and as SVG and PNG files."""

import json
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from copy import deepcopy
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
from offchart._report.style import DASHES, SERIES, SHAPES, THEME
from offchart._report.wrapping import Spec, wrap_labels

_HEIGHT, _WIDTH = 250, 560
_FILE_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"  # the renderer carries the first
_PNG_SCALE, _TITLE_LETTERS = 3, 66
_LONGEST_NAME = 60  # letters, each of up to 4 bytes, and a file's name may have 255


def vega_lite_version() -> str:
    """Return the newest Vega-Lite that the renderer has and Altair knows, or else its oldest."""

    def numbers(version: str) -> list[int]:
        return [int(part) for part in version.removeprefix("v").split(".")[:2]]

    offered = sorted(vl_convert.get_vegalite_versions(), key=numbers)
    known = [each for each in offered if numbers(each) <= numbers(alt.SCHEMA_VERSION)]
    return known[-1] if known else offered[0]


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
    spec: Spec = _drawable({"height": _HEIGHT, **chart, **fitted})
    _vary_marks(spec)
    wrap_labels(spec, width)
    return spec


def styled(figure: Figure) -> alt.Chart | alt.LayerChart:
    """Return a figure as a chart that stands alone, with its title and the house style."""
    spec = specification(figure) | {"title": _title(figure)}
    with debug_mode(False):
        return (alt.LayerChart if "layer" in spec else alt.Chart).from_dict(spec, validate=False)


def svg(figure: Figure, width: int = _WIDTH, *, titled: bool = False) -> str:
    """Return a figure as the text of an SVG file."""
    spec: Spec = specification(figure, width) | ({"title": _title(figure)} if titled else {})
    spec["config"]["font"] = _FILE_FONT
    return vl_convert.vegalite_to_svg(json.dumps(spec), vega_lite_version(), allowed_base_urls=[])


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
        drawing = svg(figure, titled=True)
        files[folder / f"{name}.svg"] = drawing.encode()
        files[folder / f"{name}.png"] = vl_convert.svg_to_png(drawing, scale=_PNG_SCALE)
    for path, content in files.items():
        with atomic(path) as draft:
            draft.write_bytes(content)
    return list(files)


def _title(figure: Figure) -> str | list[str]:
    lines = textwrap.wrap(printable(figure.title), _TITLE_LETTERS)
    return lines[0] if len(lines) == 1 else lines


def _vary_marks(spec: Spec) -> None:
    """Give the series past the palette dashes or shapes too, as more colours look too alike."""
    for layer in spec.get("layer", ()):
        _vary_marks(layer)
    encoding, mark = spec.get("encoding", {}), spec.get("mark", {})
    color = encoding.get("color", {})
    names = (color.get("scale") or {}).get("domain")
    if color.get("type") != "nominal" or not isinstance(names, list) or len(names) <= len(SERIES):
        return
    styles: Sequence[Any]
    if mark.get("type") == "point" or mark.get("point"):
        channel, styles = "shape", SHAPES
    elif mark.get("type") == "line":
        channel, styles = "strokeDash", DASHES
    else:
        return
    if isinstance(mark.get("point"), dict):
        mark["point"].pop("size", None)  # a small point has no shape to speak of
    chosen = [styles[at // len(SERIES) % len(styles)] for at in range(len(names))]
    encoding.setdefault(channel, deepcopy(color) | {"scale": {"domain": names, "range": chosen}})


def _drawable(value: Any) -> Any:
    """Replace what XML and JSON cannot hold: control characters, infinities and NaN."""
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, dict):
        return {key: _drawable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_drawable(each) for each in value]
    return printable(value) if isinstance(value, str) else value
