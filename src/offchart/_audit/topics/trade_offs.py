"""What the two re-scorings buy at each strength: Vargas & Castells (2014), Figure 2."""

from offchart._audit.run import Run
from offchart._evaluate.records import Setting
from offchart._sweep.api import measure_settings


def measure(run: Run) -> tuple[Setting, ...]:
    """Return the metrics under each setting that was tried."""
    return measure_settings(run.name, [each for family in run.rescored.values() for each in family])
