"""The fixes, by the names that a SPEC gives them."""

from offchart._base.spec import parse_spec
from offchart._fixes.bayes import Bayes
from offchart._fixes.calibrated import Calibrated
from offchart._fixes.chance import Chance
from offchart._fixes.exclusivity import Exclusivity
from offchart._fixes.novelty import Novelty
from offchart._fixes.prices import Prices
from offchart._fixes.protocol import Fix
from offchart._fixes.threshold import Threshold
from offchart._fixes.xquad import XQuad

# tune tries them in this order.
_LISTED = Chance, Prices, Bayes, Exclusivity, Novelty, Threshold, XQuad, Calibrated
FIXES: dict[str, type[Fix]] = {kind.name: kind for kind in _LISTED}


def parse_fix(spec: str) -> Fix:
    """Return the fix of a SPEC such as `bayes:alpha=0.3`."""
    fix: Fix = parse_spec(spec, FIXES)()
    return fix
