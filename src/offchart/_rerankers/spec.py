"""The fixes, by the names that a SPEC gives them."""

from dataclasses import fields, replace
from typing import Any

from offchart._base.spec import parse_spec
from offchart._rerankers.bayes import Bayes
from offchart._rerankers.calibrated import Calibrated
from offchart._rerankers.chance import Chance
from offchart._rerankers.exclusivity import Exclusivity
from offchart._rerankers.novelty import Novelty
from offchart._rerankers.prices import Prices
from offchart._rerankers.protocol import Fix, name_of
from offchart._rerankers.threshold import Threshold
from offchart._rerankers.xquad import XQuad

FIXES = {
    name_of(each): each
    for each in (
        Chance,
        Prices,
        Bayes,
        Exclusivity,
        Novelty,
        Threshold,
        XQuad,
        Calibrated,
    )
}


def parse_fix(spec: str) -> Fix:
    """Return the fix of a SPEC such as `bayes:alpha=0.3`."""
    fix: Fix = parse_spec(spec, FIXES)()
    return fix


def knob_of(fix: Fix) -> float:
    """Return a fix's first setting, which runs from 0 to 1."""
    return float(getattr(fix, fields(fix)[0].name))


def turned(fix: Fix, knob: float) -> Fix:
    """Return a fix with its knob at another value."""
    setting: dict[str, Any] = {fields(fix)[0].name: round(float(knob), 9)}
    return replace(fix, **setting)
