"""The colours and the chart theme of every report. Nothing here loads the chart library."""

from typing import Any

from offchart._report.wrapping import LINE_HEIGHT

INK, MUTED, FAINT, GRID = "#1c2733", "#5b6875", "#a9b3bd", "#e7ebef"
ACCENT, HIGHLIGHT = "#0072b2", "#d55e00"
PAPER = "#ffffff"

# Okabe & Ito's palette for colour-blind readers, with its yellow and black, which do not show
# against the page and the axes, replaced from Paul Tol's.
SERIES = (ACCENT, HIGHLIGHT, "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#332288", "#999933")
# Each further set of as many series has its own dashes, or its own shape of point.
DASHES = [1, 0], [7, 3], [2, 3], [9, 3, 2, 3]
SHAPES = "circle", "triangle-up", "square", "cross", "diamond"

PARTS = ("Head", "Mid", "Tail")
PART_COLORS = ("#1d3f66", "#7fa9d1", "#eaa640")
PART_TINTS = ("#e4e9f0", "#eff5fa", "#fcefdb")

# What each colour of a chart becomes in the dark theme. Any other colour stays as it is.
DARK = {
    PAPER: "#13181e",
    INK: "#e6ebf0",
    MUTED: "#a3afbb",
    FAINT: "#66727f",
    GRID: "#28313b",
    ACCENT: "#3392d6",
    SERIES[4]: "#a8dcfa",
    SERIES[6]: "#6b4ff0",
    SERIES[7]: "#e6e3a1",
    PART_COLORS[0]: "#3a6ba5",
    **dict(zip(PART_TINTS, ("#222e3d", "#19222c", "#30281b"), strict=True)),
}

FONT = "system-ui, 'Segoe UI', 'Helvetica Neue', Arial, 'Liberation Sans', sans-serif"

THEME: dict[str, Any] = {
    "font": FONT,
    "background": PAPER,
    "title": {"anchor": "start", "color": INK, "fontSize": 14},
    "view": {"stroke": None},
    "range": {"category": SERIES, "heatmap": {"scheme": "blues"}},
    "mark": {"color": ACCENT},
    "line": {"strokeWidth": 2},
    "point": {"filled": True, "size": 42, "opacity": 1},
    "rule": {"color": MUTED},
    "text": {"color": INK, "fontSize": 12},
    "axis": {
        "domainColor": FAINT,
        "tickColor": FAINT,
        "gridColor": GRID,
        "labelColor": MUTED,
        "labelFontSize": 12,
        "labelLimit": 0,
        "labelLineHeight": LINE_HEIGHT,
        "titleColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    },
    "axisQuantitative": {
        "tickCount": 5,
        "labelSeparation": 6,
        "labelExpr": "replace(datum.label, regexp('^[+]0([.]0+)?(%?)$'), '0$2')",  # never "+0%"
    },
    "axisBand": {"ticks": False, "domain": False, "labelColor": INK, "labelPadding": 6},
    "legend": {
        "orient": "bottom",
        "title": None,
        "labelColor": INK,
        "labelFontSize": 12,
        "labelLimit": 0,
        "rowPadding": 4,
        "symbolLimit": 0,
        "columnPadding": 14,
        "symbolStrokeWidth": 2.5,
    },
}
