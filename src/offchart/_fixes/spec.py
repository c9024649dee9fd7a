"""The fixes, by the names that a SPEC gives them."""

from dataclasses import fields, replace
from pkgutil import resolve_name
from typing import Any

from offchart._base.spec import parse_spec
from offchart._fixes.protocol import Fix, name_of

# The list of fixes, as module:class. tune tries them in this order.
_LISTED = (
    "chance:Chance",
    "prices:Prices",
    "bayes:Bayes",
    "exclusivity:Exclusivity",
    "novelty:Novelty",
    "threshold:Threshold",
    "xquad:XQuad",
    "calibrated:Calibrated",
)
FIXES: dict[str, type[Fix]] = {
    name_of(kind): kind for kind in (resolve_name(f"offchart._fixes.{each}") for each in _LISTED)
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
